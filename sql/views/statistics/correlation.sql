-- One row per series, subgroup and unit, for a number, a scale or a question of two options:
-- Pearson's correlation, over people, between the model's answer and the person's. With repeats or
-- probabilities it is that of one draw, as the mean of many would hide the model's own noise.
--
-- Higher is better: correlation
create macro correlation(cases) as table
with paired_cases as not materialized (from query_table(cases) where option = 0),

pair_centres as materialized (
    select
        series, subgroup,
        sum(weight) as total,
        sum(weight * predicted) / total as model_mean,
        sum(weight * observed) / total as true_mean,
        -- Pooling repeats leaves rounding errors in answers that are all the same.
        min(observed) < max(observed) and (
            max(predicted) - min(predicted) > 1e-12 * max(abs(predicted)) or max(spread) > 1e-12
        ) as both_vary
    from paired_cases
    group by series, subgroup
),

pair_products as not materialized (
    select
        *,
        (predicted - model_mean) * (observed - true_mean) as product,
        (predicted - model_mean) * (predicted - model_mean) + spread as model_square,
        (observed - true_mean) * (observed - true_mean) as true_square
    from paired_cases
    left join lookup('pair_centres') using (series, subgroup)
),

pair_moments as (
    select
        series, subgroup,
        sum(weight * model_square / total) as model_variance,
        sum(weight * true_square / total) as true_variance,
        sum(weight * product / total) / sqrt(model_variance * true_variance) as pearson
    from pair_products
    where both_vary
    group by series, subgroup
)

select
    series, subgroup, unit, stratum, cluster,
    'correlation' as metric,
    -1.0 as lowest,
    1.0 as highest,
    pearson as value,
    weight / total * (
        product / sqrt(model_variance * true_variance)
        - pearson / 2 * (model_square / model_variance + true_square / true_variance)
    ) as influence
from pair_products
left join lookup('pair_moments') using (series, subgroup);
