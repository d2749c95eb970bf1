-- Stopping by subgroup. Only a run with `design.precision` has rows here. Such a run renumbers its
-- rows of store.waves as it goes: the rest of each round is one wave, and those not asked come last.

-- One row per run.
create table store.rounds (
    run integer not null,
    target double not null,  -- the half-width that is wanted
    round integer not null,  -- the one being asked, or the last; from 1
    wave integer not null,  -- the last of that round in store.waves
    counted_waves integer not null,  -- those that store.chances holds for. Figures use no others
    units integer not null,  -- in all rounds up to this one
    -- How many subgroups are in each state, everyone included.
    open integer not null,
    precise integer not null,
    exhausted integer not null,
    unread integer not null
);

-- One row per run and subgroup, everyone included. The view `stopping` explains the columns.
create table store.reaches (
    run integer not null,
    position integer not null,
    group_by varchar not null,
    group_value varchar not null,
    state varchar not null,
    reach integer not null,  -- its units are asked up to this wave of the task's own order
    expected integer not null,  -- where `reach` is likely to end
    round integer not null,
    asked integer not null,
    available integer not null,
    half_width double
);

-- One row per run and unit, from the end of the first round on.
create table store.chances (
    run integer not null,
    unit varchar not null,
    chance double  -- of being in the rounds that have ended; null if it is not in them
);
