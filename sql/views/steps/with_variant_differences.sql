-- The comparisons in the table that `figures` names, as `with_variant_means` has the metrics.
-- The error is the larger of the pooled one, which allows for shared units and clusters, and that
-- of a mean of independent variants.
create macro with_variant_differences(figures, run_number) as table
with averages as (
    select
        model, condition, question, 'all' as group_by, kind, other, metric,
        avg(value) as own,
        avg(other_value) as others,
        sqrt(sum(se ^ 2)) / count(*) as error
    from store.variant_differences
    where run = run_number and metric not in ('tvd', 'r2', 'rmse')
    group by all
    having count(*) > 1 and min(n) >= 10
),

moved as (
    select
        *,
        greatest(error / nullif(se, 0), 1) as wider,
        coalesce(own - others, difference) as centre
    from query_table(figures)
    left join averages using (model, condition, question, group_by, kind, other, metric)
)

select
    * exclude (own, others, error, wider, centre) replace (
        coalesce(own, value) as value,
        coalesce(others, other_value) as other_value,
        centre as difference,
        se * wider as se,
        case when own is null then low else centre - (difference - low) * wider end as low,
        case when own is null then high else centre + (high - difference) * wider end as high
    )
from moved;
