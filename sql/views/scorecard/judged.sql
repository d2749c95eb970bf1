-- One row per series that the scorecard judges: a model's own answers to one question.
--
-- span: What a number is divided by, so that its misses are in points of its range, as those of a
--     share are. A table's is the mean of its items'.
-- manner: What it gave each unit: `probabilities`, `draws` or `top` answers.
-- Shared: yes
create macro judged(run_number) as table
with items as (
    select avg(span) as span
    from spans(run_number)
    where variable in (select question from store.arms where run = run_number)
)

select
    series, s.model, condition, question, s.variable, choices, s.ordered,
    coalesce(v.span, (from items)) as span,
    case when stated then 'probabilities' when sampled then 'draws' else 'top' end as manner
from series(run_number) as s
join store.models as m on m.run = run_number and m.model = s.model
left join spans(run_number) as v on v.variable = s.variable
where series > 0 and suffix = '' and detailed;
