-- One row per series and aspect of the table that `figure_table` names, which has the columns of
-- aspect_figures(), with its interval and its grade.
--
-- A verdict makes five claims, so each is sure at 1%. A match is an equivalence test at 5%.
create macro graded_aspects(figure_table, run_number) as table
with limited as (
    select
        f.*,
        case aspect when 'spread' then 1 else 0 end as ideal,
        case aspect when 'spread' then 0.8 when 'individuals' then -tolerance end as least_allowed,
        case
            when aspect = 'spread' then 1.25
            when aspect = 'individuals' then null
            when aspect in ('shares', 'wording') or truth <> 'label' then tolerance
        end as most_allowed
    from query_table(figure_table) as f
    join store.runs on run = run_number
),

-- Each step is a query of its own: DuckDB copies an alias's whole expression wherever it is used.
normal_reaches as (
    select
        *,
        normal_quantile(0.025 / tests) as z,
        normal_quantile(0.005 / tests) as z_to_differ,
        normal_quantile(0.005 / tests / if(series > 0, questions, 1)) as z_to_flag,
        case when value < least_allowed then 1 when value > most_allowed then -1 end as inwards,
        abs(coalesce(least_allowed, most_allowed) - ideal) as leeway,
        -- Only a share's own floor on its variance makes it safe among a few people.
        sigma is not null and (label is not null or not is_small(n)) as is_judged
    from limited
),

reaches as (
    select
        *,
        t_quantile(z, df) as reach,
        t_quantile(1.644854, df) as to_match,
        inwards * t_quantile(z_to_differ, df) as to_differ,
        inwards * t_quantile(z_to_flag, df) as to_flag
    from normal_reaches
),

bounded as (
    select
        *,
        bound(form, centre, sigma, slack, -reach) as low,
        bound(form, centre, sigma, slack, reach) as high,
        is_judged and inwards * (ideal - bound(form, centre, sigma, slack, to_differ)) > 0
            as differs,
        is_judged and inwards * (ideal - bound(form, centre, sigma, slack, to_flag)) > 0
            as is_flagged,
        is_judged
        and coalesce(bound(form, centre, sigma, slack, -to_match) >= least_allowed, true)
        and coalesce(bound(form, centre, sigma, slack, to_match) <= most_allowed, true) as matches
    from reaches
),

margins as (
    select *, case when aspect = 'individuals' then value - low else high - value end as margin
    from bounded
),

tested as (
    select
        *,
        -- A margin of half the leeway settles all but a borderline case. There it must shrink to
        -- what is left of the leeway.
        n * (margin / case
            when margin > 0.6 * leeway then leeway / 2
            else nullif(
                least(abs(value - least_allowed), abs(most_allowed - value), margin / 1.2), 0
            )
        end) ^ 2 as enough
    from margins
)

select
    * replace (max(low) over own as low, max(high) over own as high),
    case
        when leeway is null then null
        when differs then 'differs'
        when bool_and(matches) over own then 'matches'
        else 'unclear'
    end as grade,
    max(enough) filter (not matches) over own as needed
from tested
window own as (partition by series, aspect)
qualify row_number() over (
    own order by differs is true desc, round(value, 12) desc, predicted > reference desc, option
) = 1;
