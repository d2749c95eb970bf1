-- One row per estimate: people's figure and the model's, their difference, and where only a random
-- subsample's answers are known, people's figure as corrected by PPI++. Effects and regression
-- coefficients share this step.
--
-- `figures` names a table with a row per `estimate`, and `influences` one with a row per estimate
-- and unit, and its stratum and cluster. Both have the four columns below, null where a figure is
-- undefined or a unit has no part in it.
--     people     from people's answers
--     model      from the model's
--     labelled   from the model's, for the labelled units under what they saw
--     unlabelled from the model's, for the others
-- The last two estimate the same thing, so any multiple of their difference, the shift, can be
-- added to the first. PPI++ takes the multiple, from 0 to 1, that leaves the least variance.
-- In `figures`, `spent_df` lessens the design's degrees of freedom, and `most_df` and
-- `most_model_df` cap those of each side.
--
-- Only if: run in (select run from store.treatments union all select run from store.formulas)
create macro both_sides(figures, influences, run_number) as table
with sided as (
    select
        estimate, side, stratum, cluster,
        case side
            when 'people' then people
            when 'model' then model
            when 'difference' then coalesce(model - people, model, -people)
            when 'labelled' then labelled
            when 'shift' then coalesce(unlabelled, -labelled)
            when 'shifted' then coalesce(unlabelled, people - labelled, -labelled, people)
        end as influence
    from query_table(influences)
    cross join (
        select side
        from (
            values
                ('people', false), ('model', false), ('difference', false),
                ('labelled', true), ('shift', true), ('shifted', true)
        ) as sides (side, corrects)
        where not corrects
            or exists (from store.units where run = run_number and not labelled)
    )
),

present as (from sided where influence is not null),

errors as (
    select
        estimate,
        max(se) filter (side = 'people' and df > 0) as own_se,
        max(se) filter (side = 'model' and df > 0) as model_se,
        max(se) filter (side = 'difference' and df > 0) as difference_se,
        max(se) filter (side = 'labelled') as labelled_se,
        max(se) filter (side = 'shift') as shift_se,
        max(se) filter (side = 'shifted') as shifted_se,
        max(df) filter (side = 'people') as own_df,
        max(df) filter (side = 'model') as model_df,
        coalesce(max(n) filter (side = 'people'), 0) as n,
        coalesce(max(n) filter (side = 'model'), 0) as n_predicted
    from variances('present', run_number)
    group by estimate
),

joined as (
    select
        *,
        case when people is not null and most_df > 0 then own_se end as people_se,
        case when model is not null and most_model_df > 0 then model_se end as predicted_se,
        cast(greatest(least(own_df - spent_df, most_df), 1) as integer) as df,
        greatest(least(model_df - spent_df, most_model_df), 1) as predicted_df,
        -- Of people's figure with the shift, from the variance of their sum.
        (shifted_se ^ 2 - own_se ^ 2 - shift_se ^ 2) / 2 as covariance,
        unlabelled - labelled as shift,
        -- Where the sides agree exactly, rounding alone would make a sure difference.
        if(abs(model - people) <= 1e-9 * abs(people) + 1e-12, 0, model - people) as difference
    from query_table(figures)
    left join errors using (estimate)
),

tuned as (
    select
        *,
        case when people_se + predicted_se is not null then difference_se end as se,
        case
            when shifted_se is null or people_se is null then null
            when shift is null or shift_se < 1e-9 then 0
            else least(greatest(-covariance / shift_se ^ 2, 0), 1)
        end as reliance
    from joined
),

leant as (
    select
        *,
        people + reliance * coalesce(shift, 0) as corrected,
        sqrt(abs(people_se ^ 2 + reliance * coalesce(2 * covariance + reliance * shift_se ^ 2, 0)))
            as corrected_se
    from tuned
)

select
    estimate,
    people, people_se,
    people - half_width(people_se, df, n) as people_low,
    people + half_width(people_se, df, n) as people_high,
    model as predicted, predicted_se,
    model - half_width(predicted_se, predicted_df, n_predicted) as predicted_low,
    model + half_width(predicted_se, predicted_df, n_predicted) as predicted_high,
    difference, se,
    difference - half_width(se, df, n) as low,
    difference + half_width(se, df, n) as high,
    corrected, corrected_se,
    corrected - half_width(corrected_se, df, n) as corrected_low,
    corrected + half_width(corrected_se, df, n) as corrected_high,
    reliance,
    case
        when shift is not null and labelled_se > 1e-9 and people_se > 1e-9
            then least(greatest(-covariance / people_se / labelled_se, -1), 1)
    end as rho,
    case when corrected_se > 1e-9 then greatest(n * ((people_se / corrected_se) ^ 2 - 1), 0) end
        as n_gained,
    coalesce(n, 0) as n,
    coalesce(n_predicted, 0) as n_predicted,
    case when people_se is not null then df end as df
from leant;
