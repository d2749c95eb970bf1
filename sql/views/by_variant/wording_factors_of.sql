-- The rows of `wording_factors` for one run: a one-way analysis of variance of the variants' figures
-- for each factor, with what noise adds taken off both sums of squares.
--
-- Stored in: wording_factors
-- Only if: variants > 1
create macro wording_factors_of(run_number) as table
with by_level as (
    select
        f.series, metric, option, factor, position,
        count(*) as variants,
        avg(value) as mean
    from variant_figures(run_number) as f
    join series(run_number) as s using (series)
    join store.variant_levels as l
        on l.run = run_number and l.question = s.variable and l.variant = f.variant
    group by f.series, metric, option, factor, position, level
),

by_factor as (
    select
        series, metric, option, factor, position,
        count(*) as levels,
        sum(variants * mean ^ 2) - sum(variants * mean) ^ 2 / sum(variants) as squares
    from by_level
    group by all
    having levels > 1
)

select
    model, condition, question,
    metric || suffix as metric,
    label as option,
    factor,
    least(greatest(squares - (levels - 1) * noise, 0) / (variants - 1) / wording_sd ^ 2, 1) as share,
    n
from by_factor
join (select * exclude (share) from wording_spreads(run_number)) using (series, metric, option)
join series(run_number) using (series)
left join option_labels(run_number) using (variable, option)
-- What may be all noise has no causes to share out.
where is_sure_spread(between_variants, noise, between_df, df, 0.05)
order by series, position;
