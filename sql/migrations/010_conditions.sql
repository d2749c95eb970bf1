-- Conditions, baselines, roles and what a task is like get columns of their own, so that no other
-- SQL needs the name of a factor, a task or a step. The names here are those that Doxa 0.1.0 had.

-- What is known of a unit (answer, label or mean), and the other fields of `TaskType` so named.
alter table store.runs add column truth varchar;
alter table store.runs add column pooled boolean;
alter table store.runs add column counts_fallback boolean;
update store.runs set
    truth = case task when 'images' then 'label' when 'ratings' then 'mean' else 'answer' end,
    pooled = task = 'ratings',
    counts_fallback = task = 'images';

-- A baseline's bare name. Null for a model that is asked, and for a setback of the figures.
alter table store.models add column baseline varchar;
alter table store.setbacks add column baseline varchar;
update store.models set baseline = model[10:] where starts_with(model, 'baseline:');
update store.setbacks set baseline = part[10:] where starts_with(part, 'baseline:');
alter table store.setbacks drop part;

-- The metric on which the verdict on this question rests.
alter table store.arms add column headline varchar;
update store.arms
set headline = case
    when options is null then 'mae' when answer = 'text' then 'accuracy' else 'brier'
end
from store.variables as v
where v.run = arms.run and variable = question;

-- What a request is for: answer, reversed, step, fallback or reader.
create temp table roles as
select
    run, step,
    case
        when step in ('reversed', 'fallback') then step
        when step = 'reader' and json_extract_string(prepared, '$.study.design.reader') is not null
            then step
        else 'step'
    end as role
from (select run, step from store.calls union select run, step from store.links)
join store.runs using (run)
-- A recorded table of ratings has a step for each item.
where step <> 'answer' and task <> 'ratings';

alter table store.calls add column role varchar default 'answer';
alter table store.links add column role varchar default 'answer';
update store.calls set role = r.role from roles as r where r.run = calls.run and r.step = calls.step;
update store.links set role = r.role from roles as r where r.run = links.run and r.step = links.step;
drop table roles;

-- One row per run and factor. The arm is the first.
create table store.factors (
    run integer not null,
    factor varchar not null,
    position integer not null,
    counts varchar,  -- of what its levels are counts; null if they are names
    compared boolean not null
);

-- One row per run, condition and factor.
create table store.levels (
    run integer not null,
    condition integer not null,  -- from 0
    factor varchar not null,
    level varchar not null,
    rank integer not null  -- from 1, among the factor's levels: counts rise, names come as listed
);

insert into store.factors
select run, factor, position, counts, compared
from store.runs, (
    values
        ('arm', 0, null, true),
        ('examples', 1, 'example', true),
        ('known', 2, 'known rating', false)
) as factors (factor, position, counts, compared)
where factor <> 'known' or task = 'ratings';

-- As `Task.conditions` numbers them: by arm, examples and known, each in the order listed.
create temp table numbered as
with designs as (
    select
        run, task,
        unnest(json_keys(prepared, '$.study.arms')) as arm,
        generate_subscripts(json_keys(prepared, '$.study.arms'), 1) as arm_rank,
        unnest(json_extract(prepared, '$.study.arms.*')) as design
    from store.runs
),

grids as (
    select
        run, arm, arm_rank,
        cast(design -> 'examples' as integer[]) as all_examples,
        case when task = 'ratings' then cast(design -> 'known' as integer[]) else [0] end
            as all_known
    from designs
)

select
    run, arm, arm_rank, examples, known,
    row_number() over (
        partition by run
        order by arm_rank, list_position(all_examples, examples), list_position(all_known, known)
    ) - 1 as condition
from grids,
    unnest(list_distinct(all_examples)) as e (examples),
    unnest(list_distinct(all_known)) as k (known);

insert into store.levels
select run, condition, factor, level, dense_rank() over (partition by run, factor order by place)
from (
    select run, condition, 'arm' as factor, arm as level, arm_rank as place from numbered
    union all select run, condition, 'examples', cast(examples as varchar), examples from numbered
    union all select run, condition, 'known', cast(known as varchar), known from numbered
)
semi join store.factors using (run, factor)
order by run, condition;

alter table store.answers add column condition integer;
update store.answers as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.answers drop arm;
alter table store.answers drop known;
alter table store.answers drop examples;

alter table store.metrics add column condition integer;
update store.metrics as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.metrics drop arm;
alter table store.metrics drop known;
alter table store.metrics drop examples;

alter table store.comparisons add column condition integer;
update store.comparisons as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.comparisons drop arm;
alter table store.comparisons drop known;
alter table store.comparisons drop examples;

alter table store.distributions add column condition integer;
update store.distributions as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.distributions drop arm;
alter table store.distributions drop known;
alter table store.distributions drop examples;

alter table store.distances add column condition integer;
update store.distances as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.distances drop arm;
alter table store.distances drop known;
alter table store.distances drop examples;

alter table store.failures add column condition integer;
update store.failures as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.failures drop arm;
alter table store.failures drop known;
alter table store.failures drop examples;

alter table store.estimates add column condition integer;
update store.estimates as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.estimates drop arm;
alter table store.estimates drop known;
alter table store.estimates drop examples;

alter table store.confusion add column condition integer;
update store.confusion as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.confusion drop arm;
alter table store.confusion drop known;
alter table store.confusion drop examples;

alter table store.calibration add column condition integer;
update store.calibration as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.calibration drop arm;
alter table store.calibration drop known;
alter table store.calibration drop examples;

alter table store.gaps add column condition integer;
update store.gaps as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.gaps drop arm;
alter table store.gaps drop known;
alter table store.gaps drop examples;

alter table store.diagnostics add column condition integer;
update store.diagnostics as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.diagnostics drop arm;
alter table store.diagnostics drop known;
alter table store.diagnostics drop examples;

alter table store.correlations add column condition integer;
update store.correlations as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.correlations drop arm;
alter table store.correlations drop known;
alter table store.correlations drop examples;

alter table store.gains add column condition integer;
update store.gains as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.gains drop arm;
alter table store.gains drop known;
alter table store.gains drop examples;

alter table store.unread_bounds add column condition integer;
update store.unread_bounds as t set condition = n.condition from numbered as n
where (t.run, t.arm, t.known, t.examples) = (n.run, n.arm, n.known, n.examples);
alter table store.unread_bounds drop arm;
alter table store.unread_bounds drop known;
alter table store.unread_bounds drop examples;

drop table numbered;
