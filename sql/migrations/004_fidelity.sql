-- The stored rows of the view `gains`, which explains the columns.
create table store.gains (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    group_by varchar not null,
    group_value varchar not null,
    more varchar not null,
    fewest integer not null,
    error_before double,
    error double,
    gain double,
    low double,
    high double,
    effect varchar,
    cells integer
);
