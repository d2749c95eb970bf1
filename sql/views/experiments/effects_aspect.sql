-- The rows of `scorecard` for the aspect `effects`: the largest miss of an effect on everyone, as a
-- share of the range. Like the other aspects it is sure at 1%, allowing for the number of effects,
-- and a match is an equivalence test at 5%.
--
-- Most real effects are smaller than the tolerance, and a model that found none would pass. So a
-- sure miss also counts if the one effect is over 1.25 times the other, as for spread; and a match
-- needs the model to find each effect that people surely show.
--
-- Stored in: scorecard
-- Only if: run in (select run from store.treatments)
create macro effects_aspect(run_number) as table
with scaled as (
    select
        model, condition,
        quoted_all(question) as question,
        option, df, n, tolerance,
        people / span as e,
        people_se / span as e_se,
        predicted / span as p,
        predicted_se / span as p_se,
        abs(difference) / span as miss,
        se / span as sigma
    from store.effects
    join store.runs using (run)
    where run = run_number and headline and group_by = 'all' and reference is not null
        and low is not null
),

counted as (
    select *, count(*) over (partition by model, condition, question) as tests
    from (from scaled union all select * replace ('all' as question) from scaled)
),

normal_reaches as (
    select *, normal_quantile(0.025 / tests) as z, normal_quantile(0.005 / tests) as z_to_differ
    from counted
),

reaches as (
    select
        *,
        t_quantile(z, df) as reach,
        t_quantile(z_to_differ, df) as to_differ,
        t_quantile(1.644854, df) as to_match
    from normal_reaches
),

tested as (
    select
        *,
        miss > greatest(least(tolerance, greatest(abs(e), abs(p)) / 5), 1e-9) as is_large,
        not is_small(n) and is_large and miss > to_differ * sigma as differs,
        not is_small(n) and miss + to_match * sigma <= tolerance as is_near,
        abs(e) > greatest(reach * e_se, 1e-9) as is_real,
        abs(p) > greatest(reach * p_se, 1e-9) as is_predicted,
        is_near and (not is_real or is_predicted and p * e > 0) as matches,
        -- How small a margin would settle it.
        if(is_near, greatest(miss, abs(e) / 2), greatest(abs(tolerance - miss), tolerance / 2))
            as leeway
    from reaches
),

summed as (
    select
        model, condition, question,
        case
            when bool_or(differs) then 'differs' when bool_and(matches) then 'matches'
            else 'unclear'
        end as grade,
        coalesce(max(miss) filter (differs), max(miss)) as value,
        greatest(max(miss - reach * sigma), 0) as low,
        max(miss + reach * sigma) as high,
        first(option order by differs desc, miss desc, option) as option,
        sqrt(avg(p * p)) as predicted,
        sqrt(avg(e * e)) as reference,
        avg(p * e) as product,
        bool_or(is_real) as any_real,
        bool_or(is_predicted) as any_predicted,
        bool_and(is_predicted and p * e > 0) filter (is_real) as signs_agree,
        -- One large miss would settle it, or else all of them small.
        least(
            min(n * (1.25 * to_differ * sigma / miss) ^ 2) filter (is_large and miss > 2 * sigma),
            max(n * (reach * sigma / leeway) ^ 2) filter (not matches)
        ) as enough,
        max(n) as n
    from tested
    group by all
),

angled as (
    select
        *,
        product / nullif(predicted * reference, 0) as cosine,
        -- One over the slope of people's effects on the model's, through the origin.
        case when any_real then predicted ^ 2 / nullif(product, 0) end as ratio
    from summed
)

select
    model, condition, question,
    'effects' as aspect,
    value, low, high, grade,
    case
        when grade <> 'differs' then case when signs_agree then 'right sign' end
        when not any_predicted or predicted < 0.15 * reference then 'missed'
        when not any_real then 'invented'
        when cosine < -0.3 then 'wrong sign'
        when cosine > 0.6 and ratio > 1.25 then 'right sign, too large'
        when cosine > 0.6 and ratio < 0.8 then 'right sign, too small'
        else 'misplaced'
    end as direction,
    option, ratio, predicted, reference,
    grade = 'differs' as flagged,
    case when grade = 'unclear' then needed_units(enough, n) end as needed,
    n, across_variants
from angled
left join (from stabilities(run_number) where aspect = 'effects') using (model, condition, question)
order by condition, model, question;
