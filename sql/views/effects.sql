-- One row per model, condition, question, option, treatment, level and subgroup: the effect of that
-- level against the reference, on people and on the model. In a conjoint these are the AMCEs.
--
-- option: The option whose share is moved, or `mean` for a number or the position on a scale.
-- treatment: The variable that was assigned.
-- level: Its value.
-- reference: Its first value, which the level is set against.
-- people: People's weighted mean under the level, less that under the reference. Null if nobody
--     has answered under one of them.
-- predicted: The model's effect.
-- people_d: People's effect as Cohen's d, over the pooled standard deviation of the two levels.
-- predicted_d: The same for the model, over the standard deviation of its own answers.
-- ols_se: The standard error of `people` that ordinary least squares prints, which assumes no
--     weights, no clusters and one variance for all levels. No interval uses it.
-- n: The number of units with a true answer under either level.
-- paired: Whether the model answered under both levels for each unit.
-- headline: Whether the verdict rests on this option: a mean, the second of two options, or any of
--     three or more that have no order.
-- span: The width of the option's range: 1 for a share.
-- position: Its place in the study's order.
create view effects as
with figures as (
    select *, is_small(coalesce(nullif(n, 0), n_predicted)) as small
    from settled('store.effects')
    where reference is not null
)

from with_levels('figures');
