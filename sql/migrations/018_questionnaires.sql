-- Questions that are asked together, multiple selections and scales.

-- Where the question came in its request or conversation, from 1. Null if it was asked alone.
alter table store.answers add column asked_at smallint;

-- The turns of a conversation share a thread, and each stores only what it adds to the prompt
-- before it. The macro whole_calls() puts the prompts together again.
alter table store.calls add column thread varchar;
alter table store.calls add column prompt_end integer;  -- characters of the thread's text

alter table store.runs add column has_items boolean default false;  -- whether it has rows below

-- One row per run and item of a scale, or box of a multiple selection. Each item is a variable.
create table store.items (
    run integer not null,
    whole varchar not null,
    kind varchar not null,  -- scale or selection
    item varchar not null,
    items integer not null,  -- how many the whole has
    mirror double,  -- a reversed item scores this less its answer; null for any other
    varied boolean not null  -- whether the whole has the variants of its items
);

-- The stored rows of the views of the same names, which explain the columns.
create table store.scales (
    run integer not null,
    model varchar not null,
    condition integer not null,
    scale varchar not null,
    items integer not null,
    alpha double,
    people_alpha double,
    difference double,
    low double,
    high double,
    r double,
    sd_ratio double,
    n integer
);

create table store.selections (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    metric varchar not null,
    value double,
    low double,
    high double,
    n integer
);
