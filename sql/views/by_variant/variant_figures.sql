-- One row per series, variant and metric, for everyone. Variant 0 is the mean over the variants.
-- Its influences are theirs together, so its error allows for shared units and shared clusters.
--
-- pooled: On variant 0, the figure of all the answers together, where that is to be used. On a
--     variant's few units a distance is mostly noise, and a ratio of variances is biased.
-- Shared: yes
-- Only if: variants > 1
create macro variant_figures(run_number) as table
with unit_scores as (
    select series, unit, metric, score, share from scores_by_variant(run_number) where series > 0
    union all by name
    from aspect_scores(run_number)
),

weighted as (
    select
        *,
        weight / sum(weight) over own as part,
        sum(weight * score) over own / sum(weight) over own as mean
    from unit_scores
    join memberships_by_variant(run_number) using (unit)
    window own as (partition by series, metric, option)
),

-- A whole series goes by its number, negated.
cases as not materialized (
    from (
        from predictions_by_variant(run_number) where series > 0
        union all by name
        select * replace (-series as series) from predictions(run_number) where series > 0
    )
    join memberships_by_variant(run_number) using (unit)
    where observed is not null
),

linearised as materialized (from statistics('cases') where value is not null),

influences as (
    select
        series, metric, option, unit, stratum, cluster, share,
        case when is_square then sqrt(greatest(mean, 0)) else mean end as value,
        part * (score - mean) / case when is_square then 2 * sqrt(greatest(mean, 0.01)) else 1 end
            as influence,
        case when metric in ('brier', 'mae', 'mse', 'mape', 'spread') then 0 end as lowest
    from weighted
    union all by name
    select * exclude (subgroup) from linearised where series > 0
    union all by name
    select
        series, unit, stratum, cluster,
        unnest(['skill', 'forest_skill']) as metric,
        unnest([skill, forest_skill]) as value,
        unnest([own_influence, own_influence - influence]) as influence,
        -1.0 as lowest, 1.0 as highest
    from skills_by_variant(run_number)
    join memberships_by_variant(run_number) using (unit)
),

by_variant as materialized (
    select
        whole, variant, metric, coalesce(option, 0) as option, unit, stratum, cluster,
        coalesce(share, false) as share, value, influence, lowest, highest
    from influences
    join (select series, whole, variant from variant_series(run_number)) using (series)
),

estimates as materialized (
    select
        whole, variant, metric, option, count(*) as units,
        any_value(value) as value,
        any_value(share) as share,
        any_value(lowest) as lowest,
        any_value(highest) as highest
    from by_variant
    group by whole, variant, metric, option
),

averages as materialized (
    select
        whole, 0 as variant, metric, option, count(*) as variants, min(units) as units,
        avg(value) as value,
        any_value(share) as share,
        any_value(lowest) as lowest,
        any_value(highest) as highest
    from estimates
    group by whole, metric, option
    having variants > 1
),

all_influences as not materialized (
    select whole, variant, metric, option, stratum, cluster, influence from by_variant
    union all
    select whole, 0, metric, option, stratum, cluster, sum(influence / variants)
    from by_variant
    join (select whole, metric, option, variants from averages) using (whole, metric, option)
    group by whole, metric, option, unit, stratum, cluster
),

together as (
    select -series as whole, 0 as variant, metric, any_value(value) as pooled
    from linearised
    where series < 0
    group by series, metric
)

select
    whole as series, variant, metric, option, value, share, lowest, highest, se, df, n,
    case when metric in ('tvd', 'r2', 'rmse') or units < 10 then pooled end as pooled
from (from estimates union all by name from averages)
join variances('all_influences', run_number) using (whole, variant, metric, option)
left join together using (whole, variant, metric);
