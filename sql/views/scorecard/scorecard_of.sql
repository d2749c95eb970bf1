-- The rows of `scorecard` for one run.
--
-- A verdict makes five claims, so each is sure at 1%. A match is an equivalence test at 5%.
--
-- Stored in: scorecard
create macro scorecard_of(run_number) as table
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
    from aspect_figures(run_number) as f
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
),

graded as (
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
    ) = 1
),

-- The figure for all questions names what an only question names.
targets as (
    select distinct series, series as source, model, condition, question from entries(run_number)
    union all
    select
        entry, case when count(distinct series) = 1 then min(series) end, model, condition, null
    from entries(run_number)
    group by entry, model, condition
),

-- For all questions, the least stable of theirs. The wording's row speaks for every conclusion.
stabilities as (
    select
        model, condition, question as own_question, aspect,
        arg_max(across_variants, list_position(['holds', 'unclear', 'flips'], across_variants))
            as across_variants
    from store.conclusions, unnest([claim, 'wording']) as aspects (aspect)
    where run = run_number
    group by grouping sets ((model, condition, aspect, question), (model, condition, aspect))
)

select
    model, condition,
    case when question is null then 'all' when question = 'all' then '"all"' else question end
        as question,
    aspect, value,
    case when aspect = 'individuals' then low when low is not null then greatest(low, 0) end as low,
    high, grade,
    case
        when label is not null
            then label || case when g.predicted > reference then ' too high' else ' too low' end
        when aspect = 'gaps' and differs then gap_direction(g.predicted, reference, net)
        when aspect = 'gaps' and stands_out then own_direction
        when aspect = 'spread' and differs then case when value < 1 then 'narrow' else 'wide' end
        when aspect = 'individuals' and differs then 'weaker'
    end as direction,
    label as option,
    case aspect when 'gaps' then w.group_by when 'spread' then s.group_by end as group_by,
    case when aspect = 'gaps' then ratio end as ratio,
    case when aspect = 'gaps' then sqrt(greatest(g.predicted, 0)) else g.predicted end as predicted,
    case when aspect = 'gaps' then sqrt(greatest(reference, 0)) else reference end as reference,
    coalesce(is_flagged or (aspect = 'gaps' and stands_out), false) as flagged,
    case
        when grade = 'unclear' then cast(least(ceil(greatest(needed, n + 1, 30)), 1e9) as integer)
    end as needed,
    case when aspect = 'overall' then rank end as rank,
    case when aspect = 'overall' then contest end as contest,
    case when choices is null then span end as span,
    n,
    (
        select across_variants from stabilities as b
        where (b.model, b.condition, b.aspect) = (targets.model, targets.condition, g.aspect)
            and own_question is not distinct from targets.question
    ) as across_variants
from graded as g
join targets using (series)
left join worst_gaps(run_number) as w on w.series = source
left join spreads(run_number) as s on s.series = source
left join (select series as source, choices, span from judged(run_number)) using (source)
left join ranks(run_number) on entry = g.series
-- A table of ratings has only the question 'all'.
where question is null or not (select pooled from store.runs where run = run_number)
order by
    condition, model, g.series,
    list_position(['shares', 'gaps', 'spread', 'individuals', 'wording', 'overall'], aspect);
