-- One row per model, condition, new question, subgroup and option: what the model expects people
-- to say. Nobody was asked, so this is no poll, and it has no sampling error or sample size. Its
-- interval comes from the model's misses on the questions that people did answer, and holds if the
-- new question is like those.
--
-- option: The option, or `mean` for a number.
-- position: The option's place in the study's order, from 1; 0 for a mean.
-- predicted: The model's share or mean, under the survey's weights.
-- low: The lower end of the interval. Null where the forecast is not validated.
-- high: The upper end of the interval.
-- level: How often such intervals hold all of a question's options in one subgroup: 0.95 from 19
--     answered questions, and less with fewer.
-- validated_on: The number of answered questions of the same kind (with options, or numbers) that
--     the model was asked in this condition and subgroup. It takes 4 to give an interval.
-- validation: `not validated`, or such as `validated on 12 questions`.
-- half_width: How far the interval reaches to each side, before it is cut at the range's ends.
-- calibrated: The forecast, corrected for the model's steady distortions. Null unless the
--     correction surely helped on answered questions that were left out of its fit.
-- calibrated_low: The lower end of its interval, which has the same `level`.
-- calibrated_high: The upper end of its interval.
-- calibrated_half_width: How far that interval reaches to each side.
-- share_slope: What the correction keeps of each share's distance from an even split.
-- gap_slope: What it keeps of each subgroup's gap from everyone.
-- answer_rate: The share of the model's replies that were usable. The forecast is of those.
-- personas: The number of units with a usable reply. It is no sample size.
create view forecasts as
with figures as (
    select
        *,
        case
            when level is null then 'not validated'
            else 'validated on ' || validated_on || ' questions'
        end as validation
    from settled('store.forecasts')
)

from with_levels('figures');
