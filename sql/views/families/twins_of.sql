-- The rows of `twins` for one run, from people's answers alone.
--
-- Stored once in: twins
-- Only if: truth = 'answer'
create macro twins_of(run_number) as table
with personas as materialized (
    select arm, question, persona, dense_rank() over (order by persona) as kind
    from store.arms
    where run = run_number
),

shown as (select distinct kind, unnest(persona) as variable from personas),

-- A sum of hashes stands for the set of a unit's values, and takes no sorting.
described as (
    select kind, unit, sum(hash(concat(variable, '=', label, '=', value))) as description
    from store.truths
    join shown using (variable)
    where run = run_number
    group by all
),

alike as (
    select
        arm, question,
        sum(weight) as total,
        count(*) as units,
        min(hash(label, value)) <> max(hash(label, value)) as divided
    from personas
    join described using (kind)
    join store.truths as t using (unit)
    join store.units as u using (unit)
    where t.run = run_number and u.run = run_number and variable = question and weight > 0
    group by arm, question, description
)

select
    arm, question,
    sum(case when divided then total else 0 end) / sum(total) as share,
    sum(units) as n
from alike
group by all
order by all;
