-- One row per series and answer, beside the truth if there is one. Options go by their position,
-- from 1. Failed trials and the gaps of a recording are not the model's doing, and are left out.
-- Where every model has a gap, so are the baselines' answers.
--
-- Shared: yes
create macro outcomes(run_number) as table
with unrecorded as (
    select trial, question as variable
    from store.answers
    where run = run_number and status = 'missing'
    group by all
    having count(*) = (
        select count(*) from store.models where run = run_number and baseline is null
    )
),

given as (
    select
        series, choices, a.unit, variable, trial, probabilities, option_mass, order_effect,
        reversed, truth_variance,
        suffix <> '' and status in ('off_target', 'truncated')
            and (fallback_answer is not null or fallback_value is not null) as replaced,
        case when replaced then 'ok' else status end as outcome,
        case when replaced then fallback_answer when status = 'ok' then answer end as said,
        case when replaced then fallback_value when status = 'ok' then value end as number
    from (select * rename (question as variable) from counted_answers(run_number)) as a
    join series(run_number) using (model, condition, variable)
    anti join unrecorded using (trial, variable)
    where status not in ('failed', 'missing')
)

select
    series,
    hash(given.unit) as unit,
    trial,
    outcome as status,
    choices,
    cast(chosen.option as smallint) as answer,
    cast(true_option.option as smallint) as truth,
    number as value,
    case when choices is null then t.value end as true_value,
    t.unit is not null as scored,
    probabilities, option_mass, order_effect, reversed, truth_variance
from given
left join store.truths as t
    on t.run = run_number and t.unit = given.unit and t.variable = given.variable
left join option_labels(run_number) as chosen
    on chosen.variable = given.variable and chosen.label = said
left join option_labels(run_number) as true_option
    on true_option.variable = given.variable and true_option.label = t.label;
