-- Prompt variants. The views of the same names explain the columns of the results.
alter table store.runs add column variants integer default 1;
-- Whether each unit is asked in every variant.
alter table store.runs add column crossed boolean default false;
-- Null where the question is worded in one way only.
alter table store.answers add column variant smallint;
alter table store.scorecard add column across_variants varchar;

-- One row per run, question, variant and factor that bears on its prompt.
create table store.variant_levels (
    run integer not null,
    question varchar not null,
    variant smallint not null,
    factor varchar not null,
    position integer not null,  -- the factor's
    level varchar not null
);

create table store.variants (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    variant smallint not null,
    metric varchar not null,
    option varchar,
    value double,
    se double,
    low double,
    high double,
    n integer
);

create table store.variant_differences (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    variant smallint not null,
    kind varchar not null,
    other varchar not null,
    metric varchar not null,
    value double,
    other_value double,
    difference double,
    se double,
    n integer
);

create table store.variant_effects (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    variant smallint not null,
    option varchar not null,
    treatment varchar not null,
    level varchar not null,
    reference varchar not null,
    predicted double,
    se double,
    low double,
    high double,
    n integer
);

create table store.robustness (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    metric varchar not null,
    option varchar,
    value double,
    low double,
    high double,
    lowest double,
    highest double,
    wording_sd double,
    noise_sd double,
    between_variants double,
    variants integer,
    best smallint,
    best_value double,
    best_low double,
    best_high double,
    best_n integer,
    n integer
);

create table store.wording_factors (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    metric varchar not null,
    option varchar,
    factor varchar not null,
    share double,
    n integer
);

create table store.conclusions (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    claim varchar not null,
    metric varchar not null,
    option varchar,
    kind varchar,
    other varchar,
    across_variants varchar,
    under integer,
    variants integer,
    value double,
    lowest double,
    highest double,
    factor varchar,
    n integer
);
