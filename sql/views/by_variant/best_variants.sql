-- One row per series: the variant that does best on its headline metric in one half of the units,
-- with its score in the other half. Its score among those who chose it would flatter it. A half
-- of under five units says nothing, and a report could not show it.
--
-- Only if: variants > 1
create macro best_variants(run_number) as table
with halves as materialized (
    select
        whole, variant, unit, metric, score, share, weight,
        -- People of one cluster are alike, and so stay together.
        hash(coalesce(cluster, unit), 'half') % 2 = 0 as chooses
    from scores_by_variant(run_number)
    join variant_series(run_number) as s using (series)
    join condition_columns as c on c.run = run_number and c.condition = s.condition
    semi join store.arms as a
        on a.run = run_number and a.arm = c.arm and a.question = s.variable and headline = metric
    join memberships_by_variant(run_number) using (unit)
    where series > 0 and suffix = ''
),

chosen as materialized (
    select whole, variant
    from halves
    where chooses
    group by whole, variant, metric
    having count(*) >= 5
    qualify row_number() over (
        partition by whole
        order by direction(metric) * sum(weight * score) / sum(weight) desc, variant
    ) = 1
),

held_out as (
    select whole as series, unit, metric, score, share, false as detailed
    from halves
    semi join chosen using (whole, variant)
    where not chooses
)

select
    series, metric,
    variant as best, value as best_value, low as best_low, high as best_high, n as best_n
from means_by_variant('held_out', run_number)
join chosen on whole = series
where n >= 5;
