-- The rows of `robustness` for one run. The interval adds wording_sd^2 / K to the variance of the
-- mean, on Satterthwaite's degrees of freedom.
--
-- Stored in: robustness
-- Only if: variants > 1
create macro robustness_of(run_number) as table
with totals as (
    select
        *,
        mean_variance + wording_sd ^ 2 / variants as variance,
        -- That variance is between_variants / K, on K - 1 degrees of freedom, and a rest on the design's.
        (between_variants / variants) ^ 2 / (variants - 1)
        + (variance - between_variants / variants) ^ 2 / df as instability
    from wording_spreads(run_number)
),

freedoms as (
    select *, case when wording_sd > 0 then least(variance ^ 2 / instability, df) else df end as free
    from totals
),

margins as (
    select
        freedoms.*,
        -- As in `variants`, a new question has no interval.
        case
            when not is_new
                then half_width(sqrt(variance), if(free < 3, greatest(round(free), 1), free), n)
        end as margin
    from freedoms
    join (select series, variable from series(run_number)) using (series)
    join (select variable, is_new from store.variables where run = run_number) using (variable)
),

figures as (
    select
        model, condition, question,
        metric || suffix as metric,
        label as option,
        value,
        case when margin is not null then greatest(value - margin, lowest, if(share, 0, null)) end
            as low,
        case when margin is not null then least(value + margin, highest, if(share, 1, null)) end
            as high,
        least_seen as lowest,
        most_seen as highest,
        wording_sd,
        sqrt(noise) as noise_sd,
        between_variants, variants, best, best_value, best_low, best_high, best_n, n
    from margins
    join series(run_number) using (series)
    left join option_labels(run_number) using (variable, option)
    left join best_variants(run_number) using (series, metric)
)

-- It is never narrower than the interval for these variants, which near 0 or 1 is Wilson's.
select f.* replace (least(f.low, m.low) as low, greatest(f.high, m.high) as high)
from figures as f
left join (from store.variants where run = run_number and variant = 0) as m
    on (m.model, m.condition, m.question, m.metric) = (f.model, f.condition, f.question, f.metric)
    and m.option is not distinct from f.option;
