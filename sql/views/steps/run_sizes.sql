-- One row: how much a run asks of each model. A run that Doxa 0.1.0 left has no waves, and there
-- the answers stand in for them if they cover every trial. If not, only `trials` is known.
--
-- units: The number of units that are asked.
-- respondents: The number of rows of the data in those units.
create macro run_sizes(run_number) as table
with plan as (
    select max(planned) as trials from store.models where run = run_number and baseline is null
),

answered as (
    select unit, count(distinct trial) as trials
    from store.answers
    where run = run_number and not exists (from store.waves where run = run_number)
    group by unit
),

asked as (
    select unit from store.waves where run = run_number
    union all
    select unit from answered qualify sum(trials) over () = (from plan)
)

select
    nullif(count(*), 0) as units,
    cast(sum(size) as bigint) as respondents,
    (from plan) as trials
from store.units
semi join asked using (unit)
where run = run_number;
