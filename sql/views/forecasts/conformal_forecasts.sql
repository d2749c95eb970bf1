-- One row per row with no truth in the table that `cases` names, as in forecast_cases(), with the
-- columns of `forecasts`.
--
-- The interval is split conformal. Of the K answered questions' largest misses in the same
-- subgroup, the ceil((K + 1) level)-th smallest is its half-width. Shares and means are kept
-- apart, since a mean misses by far fewer points of its range than the worst of several shares.
--
-- Only if: has_new
create macro conformal_forecasts(cases) as table
with corrected as materialized (from calibrated_cases(cases)),

largest as materialized (
    select
        model, condition, is_number, question, group_by, group_value, small,
        max(abs(predicted - truth) / span) as miss,
        max(abs(calibrated - truth) / span) as calibrated_miss
    from corrected
    where truth is not null
    group by all
),

widths as (
    select
        model, condition, is_number, group_by, group_value,
        count(*) as questions,
        -- In whole numbers, as 0.95 times 20 must be 19. Under 19 questions, it is the largest.
        least(questions, (19 * (questions + 1) + 19) // 20) as place,
        -- Fewer would give a level under 80%.
        questions >= 4 as are_enough,
        case when are_enough then least(questions / (questions + 1), 0.95) end as level,
        case when are_enough then list_sort(list(miss))[place] end as width,
        case when are_enough then list_sort(list(calibrated_miss))[place] end as calibrated_width
    from largest
    group by model, condition, is_number, group_by, group_value
),

gains as (
    select model, condition, is_number, avg(miss - calibrated_miss) as gain
    from largest
    where group_by = 'all' or not small
    group by model, condition, is_number, question
),

-- A correction that wins by luck would claim a narrower interval than it has earned.
helped as (
    select
        model, condition, is_number,
        count(*) >= 4
        and avg(gain) > t95(count(*) - 1) * stddev_samp(gain) / sqrt(count(*)) + 1e-9 as helps
    from gains
    group by model, condition, is_number
),

reaches as (
    select
        *,
        width * span as reach,
        case when helps then calibrated_width * span end as calibrated_reach
    from corrected
    left join widths using (model, condition, is_number, group_by, group_value)
    left join helped using (model, condition, is_number)
    where truth is null
)

select
    model, condition, question, group_by, group_value, option, position, predicted,
    case when reach is not null then greatest(predicted - reach, lowest) end as low,
    case when reach is not null then least(predicted + reach, highest) end as high,
    level,
    coalesce(questions, 0) as validated_on,
    reach as half_width,
    case when calibrated_reach is not null then r.calibrated end as calibrated,
    case when calibrated_reach is not null then greatest(r.calibrated - calibrated_reach, lowest) end
        as calibrated_low,
    case when calibrated_reach is not null then least(r.calibrated + calibrated_reach, highest) end
        as calibrated_high,
    calibrated_reach as calibrated_half_width,
    case when calibrated_reach is not null then r.share_slope end as share_slope,
    case when calibrated_reach is not null then r.gap_slope end as gap_slope,
    answer_rate, personas
from reaches as r
order by model, condition, question, group_by <> 'all', group_by, group_value, position;
