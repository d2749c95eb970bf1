-- The order of asking, how fresh a run's results are, and what they lack.

-- One row per run and unit that is asked. A run begun before this gets its rows when it goes on.
create table store.waves (
    run integer not null,
    unit varchar not null,
    wave integer not null,  -- from 1
    trials integer not null  -- planned for each model
);

-- The stored rows of the macro `whole_waves`, which explains the columns.
create table store.whole_waves (
    run integer not null,
    model varchar not null,
    waves integer not null,
    units integer not null,
    trials bigint not null
);

-- When the results were computed. Null for those stored before this.
alter table store.settlements add column settled_at timestamp;

-- One row per run and part of its results that could not be computed at the last try.
create table store.setbacks (
    run integer not null,
    part varchar not null,  -- a baseline's name as a model, or `figures`
    cause varchar not null
);

-- One row per run and way of grouping units, so that nothing has to take a `group_by` apart.
create table store.groupings (
    run integer not null,
    group_by varchar not null,
    variables varchar[] not null
);

insert into store.groupings
select distinct
    members.run,
    group_by,
    case when variable is null then string_split(group_by, ' x ') else [variable] end
from (select distinct run, group_by from store.members where group_by <> 'all') as members
left join store.variables on variables.run = members.run and variable = group_by;
