-- The rows of `conclusions` for one run.
--
-- Noise alone puts some variants across any line. So a conclusion flips only if the variants surely
-- differ, and still cross the line once they are drawn in until their spread is `wording_sd`. The
-- tests share 4% between all the conclusions of a run.
--
-- Stored in: conclusions
-- Only if: variants > 1
create macro conclusions_of(run_number) as table
with spread_out as materialized (
    select
        *,
        dense_rank() over (order by series, claim, option, kind, other) as conclusion,
        count(*) over own as variants,
        avg(value) over own as centre,
        var_samp(value) over own as between_variants
    from claims(run_number)
    window own as (partition by series, claim, option, kind, other)
),

drawn_in as (
    select
        *,
        max(conclusion) over () as tests,
        centre + (value - centre) * sqrt(greatest(1 - noise / greatest(between_variants, 1e-18), 0))
            as likely
    from spread_out
    where variants > 1 and df > 0
),

sides as (
    select
        *,
        len(list_filter(cuts, lambda cut: cut < value)) as side,
        len(list_filter(cuts, lambda cut: cut < likely)) as likely_side,
        len(list_filter(cuts, lambda cut: cut < centre)) as usual_side,
        is_sure_spread(between_variants, noise, between_df, df, 0.04 / tests) as is_sure
    from drawn_in
),

weighed as (
    select
        series, claim, metric, option, kind, other, variants, n,
        count(*) filter (side = usual_side) as under,
        avg(coalesce(shown, value)) as mean,
        min(coalesce(shown, value)) as lowest,
        max(coalesce(shown, value)) as highest,
        case
            when min(likely_side) < max(likely_side) and max(likely) - min(likely) >= step and is_sure
                then 'flips'
            when min(side) = max(side) or max(value) - min(value) < step then 'holds'
            else 'unclear'
        end as across_variants
    from sides
    group by series, claim, metric, option, kind, other, variants, n, step, is_sure
),

causes as (
    select model, condition, question, metric, option as label, arg_max(factor, share) as factor
    from store.wording_factors
    where run = run_number and share >= 0.4
    group by all
)

select
    w.model, w.condition, w.question, claim, w.metric, w.label as option, kind, other,
    across_variants, under, variants, mean as value, lowest, highest,
    case when kind is null then factor end as factor,
    n
from (
    from weighed
    join series(run_number) using (series)
    left join option_labels(run_number) using (variable, option)
) as w
left join causes as c
    on (c.model, c.condition, c.question, c.metric) = (w.model, w.condition, w.question, w.metric)
    and c.label is not distinct from w.label
order by series, claim;
