-- One row per row of `misses`, with the subgroup's gap from everyone, and the variety within it.
--
-- A gap's sampling variance is var(subgroup) + var(everyone) - 2 cov. The covariance is the sum,
-- over the subgroup's members, of each one's influence times its `pull`: the influence of its whole
-- cluster on everyone's figure, centred and scaled as in `variances`. So no subgroup needs a row
-- for the people outside it.
--
-- Shared: yes
create macro gap_misses(run_number) as table
with everyone as (from misses(run_number) where subgroup = 0),

on_everyone as not materialized (
    select
        series, unit, option, stratum, cluster, c.predicted, observed, predicted_square, m.weight,
        m.weight / e.weight * (c.predicted - e.predicted) as on_predicted,
        m.weight / e.weight * (observed - truth) as on_truth
    from scaled_cases(run_number) as c
    join (from memberships(run_number) where subgroup = 0) as m using (unit)
    join everyone as e using (series, option)
),

cluster_totals as materialized (
    select
        series, option, stratum, cluster,
        sum(on_predicted) as cluster_predicted,
        sum(on_truth) as cluster_truth
    from on_everyone
    group by all
),

stratum_means as (
    select
        series, option, stratum,
        clusters / greatest(clusters - 1, 1) as correction,
        -- A lone cluster is centred on the grand mean, which is 0.
        case when clusters > 1 then sum(cluster_predicted) / clusters else 0 end as mean_predicted,
        case when clusters > 1 then sum(cluster_truth) / clusters else 0 end as mean_truth
    from cluster_totals
    join (from store.strata where run = run_number) using (stratum)
    group by series, option, stratum, clusters
),

pulls as not materialized (
    select
        series, unit, option, weight, predicted, observed, predicted_square,
        -- A unit that is a cluster by itself has a null one, and so joins no total.
        correction * (coalesce(cluster_predicted, on_predicted) - mean_predicted) as predicted_pull,
        correction * (coalesce(cluster_truth, on_truth) - mean_truth) as truth_pull
    from on_everyone
    left join lookup('cluster_totals') using (series, option, stratum, cluster)
    left join lookup('stratum_means') using (series, option, stratum)
),

sums as (
    select
        series, subgroup, option,
        sum(weight * predicted_square) as predicted_squares,
        sum(weight * observed * observed) as truth_squares,
        sum(weight * predicted_pull) as predicted_pulls,
        sum(weight * truth_pull) as truth_pulls,
        sum(weight * predicted_pull * predicted) as predicted_products,
        sum(weight * truth_pull * observed) as truth_products,
        sum(weight * (predicted_pull - truth_pull) * (predicted - observed)) as miss_products
    from pulls
    join (select unit, subgroup from memberships(run_number)) using (unit)
    group by series, subgroup, option
)

select
    g.*,
    g.predicted - e.predicted as predicted_gap,
    g.truth - e.truth as truth_gap,
    g.miss - e.miss as gap_miss,
    g.predicted_noise + e.predicted_noise
    - 2 * (predicted_products - g.predicted * predicted_pulls) / g.weight as predicted_gap_noise,
    g.truth_noise + e.truth_noise
    - 2 * (truth_products - g.truth * truth_pulls) / g.weight as truth_gap_noise,
    g.miss_noise + e.miss_noise
    - 2 * (miss_products - g.miss * (predicted_pulls - truth_pulls)) / g.weight as gap_miss_noise,
    abs(predicted_squares / g.weight - g.predicted ^ 2) as predicted_variety,
    abs(truth_squares / g.weight - g.truth ^ 2) as truth_variety,
    -- Moving 5 points from one option to another is a miss of 5, and not of 7.
    case when g.choices is null then 1 else 0.5 end as half
from misses(run_number) as g
join sums using (series, subgroup, option)
join everyone as e using (series, option);
