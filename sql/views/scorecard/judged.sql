-- One row per series that the scorecard judges: a model's own answers to one question.
--
-- span: What a number is divided by, so that its misses are in points of its range, as those of a
--     share are. A table's is the mean of its items'.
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
    manner
from series(run_number) as s
join manners(run_number) using (series)
left join spans(run_number) as v on v.variable = s.variable
where series > 0 and suffix = '' and detailed;
