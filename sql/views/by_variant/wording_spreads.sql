-- One row per series and metric: how far it varies between variants, and how much of that is noise.
--
-- between_variants: The variance of the variants' figures.
-- noise: What sampling alone would make of it. The variances of the figures around their mean add
--     up to the sum of their own, less that of the mean for each.
-- mean_variance: The sampling variance of their mean.
-- Shared: yes
-- Only if: variants > 1
create macro wording_spreads(run_number) as table
with parts as (
    select
        series, metric, option,
        count(*) as variants,
        min(value) as least_seen,
        max(value) as most_seen,
        var_samp(value) as between_variants,
        sum(se ^ 2) as variances,
        noise_freedom(variants, variances, sum(se ^ 4)) as between_df,
        -- A variant's own mean takes up one of its few units.
        avg(n / greatest(n - 1, 1)) as few,
        sum(df) as own_df
    from variant_figures(run_number)
    where variant > 0
    group by series, metric, option
)

select
    series, metric, option, variants, least_seen, most_seen, between_variants, share, lowest, highest, n,
    coalesce(pooled, value) as value,
    least(df, own_df) as df,
    between_df,
    few * se ^ 2 as mean_variance,
    few * greatest(variances - variants * se ^ 2, 0) / (variants - 1) as noise,
    sqrt(greatest(between_variants - noise, 0)) as wording_sd
from (from variant_figures(run_number) where variant = 0)
join parts using (series, metric, option)
where own_df > 0;
