-- The stored rows of the view `unread_bounds`, which explains the columns.
create table store.unread_bounds (
    run integer not null,
    model varchar not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    question varchar not null,
    option varchar,
    position integer,
    unread double,
    lowest double,
    highest double,
    truth double,
    decisive boolean,
    n integer
);
