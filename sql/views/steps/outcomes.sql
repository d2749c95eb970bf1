-- One row per series and answer, beside the truth if there is one. Options go by their position,
-- from 1. Failed trials are not the model's doing, and are left out.
--
-- Shared: yes
create macro outcomes(run_number) as table
with given as (
    select
        series, options, a.unit, variable, trial, probabilities, option_mass, order_effect,
        reversed, truth_variance,
        suffix <> '' and status in ('off_target', 'truncated')
            and (fallback_answer is not null or fallback_value is not null) as replaced,
        case when replaced then 'ok' else status end as outcome,
        case when replaced then fallback_answer when status = 'ok' then answer end as said,
        case when replaced then fallback_value when status = 'ok' then value end as number
    from (select * rename (question as variable) from counted_answers(run_number)) as a
    join series(run_number) using (model, arm, known, examples, variable)
    where status <> 'failed'
)

select
    series,
    hash(given.unit) as unit,
    trial,
    outcome as status,
    cast(len(options) as smallint) as choices,
    cast(list_position(options, said) as smallint) as answer,
    cast(list_position(options, t.label) as smallint) as truth,
    number as value,
    case when options is null then t.value end as true_value,
    t.unit is not null as scored,
    probabilities, option_mass, order_effect, reversed, truth_variance
from given
left join store.truths as t
    on t.run = run_number and t.unit = given.unit and t.variable = given.variable;
