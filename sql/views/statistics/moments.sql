-- One row per series, subgroup, unit and metric that is a function of a number's first two
-- moments: rmse, r2, and sd_ratio (the model's standard deviation over people's, on scales too).
--
-- Higher is better: r2
-- Lower is better: rmse
create macro moments(cases) as table
with number_cases as not materialized (
    select *, (predicted - observed) * (predicted - observed) + spread as squared_error
    from query_table(cases)
    where option = 0
),

centres as materialized (
    select
        series, subgroup,
        sum(weight) as total,
        sum(weight * predicted) / total as model_mean,
        sum(weight * observed) / total as true_mean,
        sum(weight * squared_error) / total as mse,
        min(observed) < max(observed) as varies
    from number_cases
    group by series, subgroup
),

deviations as not materialized (
    select
        *,
        (predicted - model_mean) * (predicted - model_mean) + spread as model_square,
        (observed - true_mean) * (observed - true_mean) as true_square
    from number_cases
    left join lookup('centres') using (series, subgroup)
),

spreads as (
    select
        series, subgroup,
        sum(weight * model_square / total) as model_variance,
        sum(weight * true_square / total) filter (varies) as true_variance
    from deviations
    group by series, subgroup
)

select
    series, subgroup, unit, stratum, cluster, metric, lowest, highest,
    case metric
        when 'rmse' then sqrt(mse)
        when 'r2' then 1 - mse / true_variance
        else sqrt(model_variance / true_variance)
    end as value,
    weight / total * case metric
        when 'rmse' then (squared_error - mse) / (2 * sqrt(mse) + 1e-12)
        when 'r2' then (mse * true_square / true_variance - squared_error) / true_variance
        else (model_square - model_variance * true_square / true_variance)
            / (2 * sqrt(model_variance * true_variance) + 1e-12)
    end as influence
from deviations
left join lookup('spreads') using (series, subgroup)
cross join (values ('rmse', 0.0, null), ('r2', null, 1.0), ('sd_ratio', 0.0, null))
    as metrics (metric, lowest, highest)
where choices is null or metric = 'sd_ratio';
