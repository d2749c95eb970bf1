-- The variance step that every interval shares: Taylor linearisation for clusters drawn with
-- replacement within strata. One row per estimate.
--
-- `influences` names a table with one row per estimate and unit, and the columns stratum, cluster
-- and influence (weighted, so that it sums to 0). All its other columns identify the estimate and
-- are passed on. Rows whose cluster is null are each a cluster, which saves grouping them.
-- Clusters with no row count as zeros, so a subgroup is a domain of the whole design.
--
-- se: The standard error.
-- df: The design's degrees of freedom, or the estimate's own clusters less one if those are fewer.
-- n: The number of rows.
create macro variances(influences, run_number) as table
with design_strata as (
    select stratum, clusters, sum(greatest(clusters - 1, 1)) over () as design_df
    from store.strata
    where run = run_number
),

cluster_totals as (
    select
        * exclude (influence),
        sum(influence) as total,
        sum(influence * influence) as squares,
        count(*) as n
    from query_table(influences)
    group by all
),

stratum_totals as (
    select
        * exclude (cluster, total, squares, n),
        sum(total) as total,
        sum(case when cluster is null then squares else total * total end) as squares,
        sum(case when cluster is null then n else 1 end) as present,
        sum(n) as n
    from cluster_totals
    group by all
)

select
    * exclude (stratum, total, squares, present, n, clusters, design_df),
    sqrt(abs(sum(
        case
            -- A lone cluster is centred on the grand mean, which is 0.
            when clusters = 1 then squares
            else (squares - total * total / clusters) * clusters / (clusters - 1)
        end
    ))) as se,
    cast(least(sum(present) - 1, min(design_df)) as integer) as df,
    cast(sum(n) as integer) as n
from stratum_totals
join design_strata using (stratum)
group by all;
