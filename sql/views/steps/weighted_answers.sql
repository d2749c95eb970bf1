-- One row per series, subgroup and usable answer with a truth, for the table of outcomes() that
-- `chosen` names. A unit's weight is split evenly among its answers.
create macro weighted_answers(chosen, run_number) as table
with counted as (
    select series, unit, answer, reversed, value, true_value,
        count(*) over (partition by series, unit) as repeats
    from query_table(chosen)
    where scored and status = 'ok'
)

select counted.*, subgroup, weight / repeats as weight, stratum, cluster
from counted
join memberships(run_number) using (unit);
