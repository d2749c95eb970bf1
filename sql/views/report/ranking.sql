-- One row per model and condition of a run that the scorecard ranks, with its `place` from 1 in
-- every list of them. Contests follow the study's order, and ties go to the smaller error.
create macro ranking(run_number) as table
with entries as (
    select *, min(condition) over (partition by contest) as first_condition
    from store.scorecard
    where run = run_number and question = 'all' and aspect = 'overall'
)

select
    model,
    condition,
    row_number() over (order by first_condition, rank, value, position, condition) as place
from entries
join store.models using (run, model);
