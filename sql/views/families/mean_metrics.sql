-- One row per series, subgroup and metric that is the mean of a unit's score (see scores/).
--
-- Stored in: metrics
create macro mean_metrics(run_number) as table
with all_scores as not materialized (
    select s.*, detailed from scores(run_number) as s join series(run_number) using (series)
),

figures as (from means('all_scores', run_number)),

pooled_figures as (
    select
        model, condition, question, group_by, group_value,
        metric || suffix as metric,
        value, se,
        case
            when low < 0 and metric in ('brier', 'mae', 'mse', 'mape', 'option_mass', 'order_effect')
                then 0
            else low
        end as low,
        high, n, weight
    from named('figures', run_number)
)

from with_variant_means('pooled_figures', run_number);
