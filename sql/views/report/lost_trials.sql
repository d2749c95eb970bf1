-- One row per model of a run and status, `failed` or `truncated`, that some of its trials have.
--
-- error: The commonest among the requests that this run sent for those trials.
create macro lost_trials(run_number) as table
with lost as (
    select distinct model, trial, status
    from store.answers
    where run = run_number and status in ('failed', 'truncated')
)

select model, status, count(distinct trial) as trials, mode(error) as error
from lost
left join (from store.calls where run = run_number and error is not null) using (model, trial)
group by all;
