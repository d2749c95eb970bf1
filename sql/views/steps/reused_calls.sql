-- One row per reply that a trial of the run used and did not ask for itself, with those columns of
-- `calls` that say nothing of sending it: it has no time, tokens or cost.
create macro reused_calls(run_number) as table
with finished as (
    select
        model, trial,
        any_value(arm) as arm,
        any_value(unit) as unit,
        -- Where a reply answers many questions, `calls` names none.
        case when count(*) = 1 then any_value(question) filter (not pooled) end as question,
        any_value(examples) filter (not pooled) as examples,
        any_value(repeat) filter (not pooled) as repeat,
        case when count(*) = 1 then any_value(shown) end as shown
    from store.answers
    join condition_columns using (run, condition)
    join store.runs using (run)
    join store.models using (run, model)
    where run = run_number and baseline is null
    group by model, trial
)

select
    l.run, study, l.model, l.trial, f.arm, f.unit,
    coalesce(f.question, c.question) as question,
    l.step, l.try, prompt, text,
    c.probabilities, finish, served_model, f.examples, f.repeat,
    shown_at(l.role, v.options, f.shown) as shown,
    l.role
from store.links as l
join finished as f on f.model = l.model and f.trial = l.trial
join whole_calls() as c on c.key = l.key and c.error is null
join store.runs as r on r.run = l.run
left join store.variables as v on v.run = l.run and v.variable = f.question
where l.run = run_number
    and (c.run <> l.run or c.model <> l.model or c.trial <> l.trial);
