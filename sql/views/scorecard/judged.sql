-- One row per series that the scorecard judges: a model's own answers to one question.
--
-- span: What a number is divided by, so that its misses are in points of its range, as those of a
--     share are. With no `range`, that of people's answers stands in. A scale's is its steps,
--     and a table's the mean of its items'.
-- manner: What it gave each unit: `probabilities`, `draws` or `top` answers.
-- Shared: yes
create macro judged(run_number) as table
with seen as (
    select variable, max(value) - min(value) as width
    from store.truths
    where run = run_number and value is not null
    group by variable
),

spans as (
    select variable, coalesce(nullif(highest - lowest, 0), nullif(width, 0), 1) as width
    from store.variables
    left join seen using (variable)
    where run = run_number
),

items as (
    select avg(width) as width
    from spans
    where variable in (select question from store.arms where run = run_number)
)

select
    series, s.model, condition, question, s.variable, choices, s.ordered,
    coalesce(choices - 1, width, (from items)) as span,
    case when stated then 'probabilities' when sampled then 'draws' else 'top' end as manner
from series(run_number) as s
join store.models as m on m.run = run_number and m.model = s.model
left join spans on spans.variable = s.variable
where series > 0 and suffix = '' and detailed;
