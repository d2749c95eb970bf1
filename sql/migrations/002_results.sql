-- The stored results of each run. The view of the same name explains each table's columns.

-- One row per run whose results are stored. The key makes two settlings of one run conflict.
create table store.settlements (run integer primary key, provisional boolean not null);

create table store.metrics (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    metric varchar,
    value double,
    se double,
    low double,
    high double,
    n integer,
    weight double  -- the sum of the weights, for a mean
);

create table store.comparisons (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    kind varchar,
    other varchar,
    metric varchar,
    value double,
    other_value double,
    difference double,
    se double,
    low double,
    high double,
    n integer
);

create table store.distributions (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    option varchar,
    position integer,
    predicted double,
    predicted_se double,
    truth double,
    truth_se double,
    truth_low double,
    truth_high double,
    difference double,
    se double,
    low double,
    high double,
    n integer,
    effective_n double,
    weight double
);

create table store.distances (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    metric varchar,
    value double,
    uniform double,
    marginal double,
    sampling double,
    n integer
);

create table store.failures (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    excess_mse double,
    overall_excess_mse double,
    baseline varchar,
    baseline_excess_mse double,
    rank integer,
    flagged boolean,
    n integer
);

create table store.estimates (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    option varchar,
    estimate double,
    se double,
    low double,
    high double,
    human_estimate double,
    human_se double,
    model_estimate double,
    reliance double,
    n integer,
    unlabelled integer,
    n_gained double
);

create table store.confusion (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    with_fallback boolean,
    truth varchar,
    answer varchar,
    status varchar,
    answers integer,
    share double
);

create table store.calibration (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    bin integer,
    confidence double,
    accuracy double,
    low double,
    high double,
    n integer
);

create table store.gaps (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    group_by varchar,
    true_spread double,
    predicted_spread double,
    exaggeration double,
    structure double,
    subgroups integer,
    n integer
);

create table store.diagnostics (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    top_answer varchar,
    top_share double,
    constant boolean
);

create table store.correlations (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    a varchar,
    b varchar,
    predicted double,
    truth double,
    difference double,
    low double,
    high double,
    n integer
);

create table store.twins (
    run integer not null,
    arm varchar,
    question varchar,
    share double,
    n integer
);

create table store.associations (
    run integer not null,
    a varchar,
    b varchar,
    cramers_v double,
    n integer,
    shortcut boolean
);
