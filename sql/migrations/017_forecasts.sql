-- Questions that nobody has answered, and published results in place of people's own answers.

alter table store.variables add column is_new boolean default false;
alter table store.runs add column has_new boolean default false;  -- whether any variable is

-- The stored rows of the view `forecasts`, which explains the columns.
create table store.forecasts (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    group_by varchar not null,
    group_value varchar not null,
    option varchar not null,
    position integer not null,
    predicted double,
    low double,
    high double,
    level double,
    validated_on integer not null,
    half_width double,
    calibrated double,
    calibrated_low double,
    calibrated_high double,
    calibrated_half_width double,
    share_slope double,
    gap_slope double,
    answer_rate double,
    personas integer
);

-- One row per run, unit, question and option of a table of published results. A unit is then one
-- subgroup, or everyone.
create table store.published (
    run integer not null,
    unit varchar not null,
    variable varchar not null,
    option integer not null,  -- its place in variables.options, from 1
    share double not null,
    base double not null  -- the people in the subgroup who answered the question
);
