-- One row per model, condition, question, option, treatment, level and subgroup: the share or mean
-- under that level, over all levels of the other treatments.
--
-- option: The option, or `mean` for a number or the position on a scale.
-- treatment: The variable that was assigned.
-- level: Its value.
-- people: People's weighted share or mean. Null if nobody has answered under this level.
-- predicted: The model's.
-- n: The number of units with a true answer under this level.
-- headline: As in `effects`.
-- span: The width of the option's range: 1 for a share.
-- position: Its place in the study's order.
create view marginal_means as
with figures as (
    select
        * exclude (reference, people_d, predicted_d, ols_se, paired),
        is_small(coalesce(nullif(n, 0), n_predicted)) as small
    from settled('store.effects')
    where reference is null
)

from with_levels('figures');
