-- The views of the same names explain these columns. A run from before this gets them when it is
-- scored again.
alter table store.comparisons add column manner varchar;
alter table store.associations add column corrected_v double;

create table store.patterns (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    variable varchar not null,
    in_persona boolean,
    predicted double,
    truth double,
    difference double,
    n integer
);
