-- Which Doxa asked each run, and which rules scored it. The view `versions` explains the columns.

-- One row per run. Apart from store.runs, so that a long rescoring conflicts with no change there.
create table store.versions (
    run integer not null,
    asked_by varchar[] not null,
    scored_by varchar not null,
    code_digest varchar,
    definitions_digest varchar
);

insert into store.versions select run, ['0.1.0'], '0.1.0', null, null from store.runs;

-- One row per set of macros that has computed a run's figures.
create table store.definitions (digest varchar not null, sql varchar not null);
