-- One row per series that the scorecard judges: a model's own answers to one question.
--
-- span: What a number is divided by, so that its misses are in points of its range, as those of a
--     share are. With no `range`, that of people's answers stands in. A scale's is its steps.
-- manner: What it gave each unit: `probabilities`, `draws` or `top` answers.
-- Shared: yes
create macro judged(run_number) as table
with seen as (
    select variable, max(value) - min(value) as width
    from store.truths
    where run = run_number and value is not null
    group by variable
)

select
    series, s.model, condition, question, s.variable, choices, s.ordered,
    coalesce(choices - 1, nullif(v.highest - v.lowest, 0), nullif(width, 0), 1) as span,
    case when stated then 'probabilities' when sampled then 'draws' else 'top' end as manner
from series(run_number) as s
join store.models as m on m.run = run_number and m.model = s.model
left join store.variables as v on v.run = run_number and v.variable = s.variable
left join seen on seen.variable = s.variable
where series > 0 and suffix = '' and detailed;
