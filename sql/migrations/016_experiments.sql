-- Experiments and regressions.

-- One row per run and treatment. Its levels are the variable's options, the reference first, and
-- the one that a unit saw is among the truths.
create table store.treatments (
    run integer not null,
    treatment varchar not null,
    position integer not null
);

-- One row per run and condition that has a level of each treatment. There are none where each unit
-- is asked only under what it saw.
create table store.cells (
    run integer not null,
    condition integer not null,
    cell integer not null,  -- numbers the combinations of the treatments' levels
    as_seen integer not null  -- the condition with the same other levels and no treatment
);

-- One row per run and unit, in a run that has cells: the one that the unit saw.
create table store.assignments (
    run integer not null,
    unit varchar not null,
    cell integer not null
);

-- One row per run and regression.
create table store.formulas (
    run integer not null,
    position integer not null,
    formula varchar not null,
    question varchar not null,
    family varchar not null,  -- linear or logistic
    terms varchar[] not null
);

-- One row per run, regression and unit that has all its terms.
create table store.regressors (
    run integer not null,
    position integer not null,  -- the formula's
    unit varchar not null,
    person integer not null,  -- the same for the rows of one respondent in a conjoint
    x double[] not null  -- in the order of formulas.terms
);

-- The stored rows of the views `effects` and `marginal_means`, which explain the columns. The
-- second has those with no reference.
create table store.effects (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    option varchar not null,
    treatment varchar not null,
    level varchar not null,
    reference varchar,
    group_by varchar not null,
    group_value varchar not null,
    people double,
    people_se double,
    people_low double,
    people_high double,
    predicted double,
    predicted_se double,
    predicted_low double,
    predicted_high double,
    difference double,
    se double,
    low double,
    high double,
    people_d double,
    predicted_d double,
    ols_se double,
    corrected double,
    corrected_se double,
    corrected_low double,
    corrected_high double,
    reliance double,
    rho double,
    n_gained double,
    n integer,
    n_predicted integer,
    df integer,
    paired boolean,
    headline boolean,
    span double,
    position integer
);

-- The stored rows of the view `coefficients`, which explains the columns.
create table store.coefficients (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    formula varchar not null,
    family varchar not null,
    term varchar not null,
    people double,
    people_se double,
    people_low double,
    people_high double,
    predicted double,
    predicted_se double,
    predicted_low double,
    predicted_high double,
    difference double,
    se double,
    low double,
    high double,
    corrected double,
    corrected_se double,
    corrected_low double,
    corrected_high double,
    reliance double,
    rho double,
    n_gained double,
    n integer,
    n_predicted integer,
    df integer,
    exposing boolean,
    position integer
);
