-- One row per model, condition and effect or coefficient of a run with `data.labelled`: the cheapest
-- numbers of people and predictions that would give its 95% interval this `margin`, at these costs
-- for one person's answer and for the model's answers about one person. `predictions` includes
-- those about the people. Where the model saves nothing, it is 0.
create macro cheapest_mix(run_number, margin, person_cost, prediction_cost) as table
with targets as (
    select
        model, arm, examples, condition, question, position, people_se, rho, n,
        format('{}: {} = {}', option, treatment, level) as target
    from effects
    where run = run_number and headline and group_by = 'all' and corrected is not null
    union all
    select
        model, arm, examples, condition, question, position, people_se, rho, n,
        format('{}: {}', formula, term)
    from coefficients
    where run = run_number and corrected is not null
),

sized as (
    select
        *,
        n * (1.959964 * people_se / margin) ^ 2 as alone,
        person_cost / prediction_cost as cost_ratio
    from targets
    where case
        when margin > 0 and person_cost > 0 and prediction_cost > 0 then true
        else error('The margin and both costs must be above 0.')
    end
)

select
    model, arm, examples, question, target, rho, people, predictions,
    people * person_cost + predictions * prediction_cost as cost,
    cast(ceil(alone) as bigint) as people_alone,
    people_alone * person_cost as cost_alone
from best_mix('sized')
order by model, condition, question, position, target;
