-- One row per question, unread reply and order of options, with the number of its trials.
create macro unread_replies(run_number) as table
with unread as (
    select
        model, trial, question, asked_at, arms.answer = 'distribution' as shares,
        list_select(options, shown) as shown, reversed
    from store.answers
    join condition_columns using (run, condition)
    join store.arms using (run, arm, question)
    join store.variables as v on v.run = answers.run and variable = question
    where answers.run = run_number and status in ('off_target', 'refused', 'truncated')
        and option_mass is null and read_by is distinct from 'correction'
        -- A correction gives one option, and so cannot stand for a set of ticks.
        and question not in (select item from store.items where run = run_number and kind = 'selection')
),

last_tries as (
    select l.model, l.trial, unread.question, arg_max(key, l.try) as key
    from store.links as l
    join unread using (model, trial)
    join (select key, question as turn from store.calls where error is null) using (key)
    -- Each turn of a conversation is about one question.
    where run = run_number and role = 'answer'
        and (asked_at is null or turn is null or turn = unread.question)
    group by all
)

select
    unread.question, shares, text, shown, count(*) as trials,
    -- Doxa 0.1.0 stored no order but that in the prompt.
    case when shown is null and reversed is not null then prompt end as prompt
from unread
join last_tries using (model, trial, question)
join store.calls using (key)
where error is null
group by all;
