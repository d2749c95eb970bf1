-- One row per question, unread reply and order of options, with the number of its trials.
create macro unread_replies(run_number) as table
with unread as (
    select
        model, trial, question, arms.answer = 'distribution' as shares,
        list_select(options, shown) as shown, reversed
    from store.answers
    join condition_columns using (run, condition)
    join store.arms using (run, arm, question)
    join store.variables as v on v.run = answers.run and variable = question
    where answers.run = run_number and status in ('off_target', 'refused', 'truncated')
        and option_mass is null and read_by is distinct from 'correction'
),

last_tries as (
    select model, trial, arg_max(key, try) as key
    from store.links
    semi join unread using (model, trial)
    where run = run_number and role = 'answer'
    group by all
)

select
    unread.question, shares, text, shown, count(*) as trials,
    -- Doxa 0.1.0 stored no order but that in the prompt.
    case when shown is null and reversed is not null then prompt end as prompt
from unread
join last_tries using (model, trial)
join store.calls using (key)
where error is null
group by all;
