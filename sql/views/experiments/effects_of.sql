-- The rows of `effects` and `marginal_means` for one run: signed sums of weighted means.
--
-- Stored in: effects
-- Sliced: yes
-- Only if: run in (select run from store.treatments)
create macro effects_of(run_number) as table
with scored as materialized (from contrast_scores(run_number)),

weighted as not materialized (
    select
        series, option, contrast, subgroup, sign, unit, weight, stratum, cluster, y, f, square,
        case when labelled then f_seen end as fl,
        case when not labelled then f_any end as fu
    from scored
    join memberships(run_number) using (unit)
),

level_sums as (
    select
        series, option, contrast, subgroup, sign,
        count(y) as y_n, count(f) as f_n,
        sum(weight) filter (y is not null) as y_total,
        sum(weight) filter (f is not null) as f_total,
        sum(weight) filter (fl is not null) as fl_total,
        sum(weight) filter (fu is not null) as fu_total,
        sum(weight * y) / y_total as y_mean,
        sum(weight * f) / f_total as f_mean,
        sum(weight * fl) / fl_total as fl_mean,
        sum(weight * fu) / fu_total as fu_mean,
        -- As an unweighted sum of squares about the mean would be.
        y_n * abs(sum(weight * y * y) / y_total - y_mean ^ 2) as y_squares,
        f_n * abs(sum(weight * square) / f_total - f_mean ^ 2) as f_squares
    from weighted
    group by series, option, contrast, subgroup, sign
),

level_means as materialized (
    select
        cast(dense_rank() over (order by series, option, contrast, subgroup) as integer)
            as estimate,
        *
    from level_sums
),

unit_influences as (
    select
        estimate, stratum, cluster,
        sum(sign * weight * (y - y_mean) / y_total) as people,
        sum(sign * weight * (f - f_mean) / f_total) as model,
        sum(sign * weight * (fl - fl_mean) / fl_total) as labelled,
        sum(sign * weight * (fu - fu_mean) / fu_total) as unlabelled
    from weighted
    left join lookup('level_means') using (series, option, contrast, subgroup, sign)
    group by estimate, unit, stratum, cluster
),

signed_means as materialized (
    select
        estimate, series, option, contrast, subgroup, place, is_effect, crossed,
        1 + cast(is_effect as integer) as parts,
        case when count(y_mean) = parts then sum(sign * y_mean) end as people,
        case when count(f_mean) = parts then sum(sign * f_mean) end as model,
        case when count(fl_mean) = parts then sum(sign * fl_mean) end as labelled,
        case when count(fu_mean) = parts then sum(sign * fu_mean) end as unlabelled,
        sum(y_squares) as y_squares,
        sum(y_n) - parts as y_df,
        sum(f_squares) / nullif(sum(f_n) - parts, 0) as f_variance,
        sum(1 / nullif(y_n, 0)) as y_inverse,
        -- Welch's degrees of freedom for like variances, so that a small level widens the interval.
        case when min(y_n) > 1 then sum(1 / y_n) ^ 2 / sum(1 / y_n ^ 2 / (y_n - 1)) else 0 end
            as most_df,
        case when min(f_n) > 1 then sum(1 / f_n) ^ 2 / sum(1 / f_n ^ 2 / (f_n - 1)) else 0 end
            as most_model_df,
        0 as spent_df
    from level_means
    join contrasts(run_number) using (contrast, sign)
    join compared_series(run_number) using (series)
    group by estimate, series, option, contrast, subgroup, place, is_effect, crossed
),

spreads as (
    select
        estimate, series, option, contrast, subgroup, is_effect,
        crossed and is_effect as paired,
        nullif(round(sqrt(y_squares / nullif(y_df, 0)), 12), 0) as people_sd,
        nullif(round(sqrt(f_variance), 12), 0) as model_sd,
        sqrt(
            y_inverse * sum(y_squares) filter (not is_effect) over treatment
            / nullif(sum(y_df) filter (not is_effect and y_df >= 0) over treatment, 0)
        ) as ols_se
    from signed_means
    window treatment as (partition by series, option, subgroup, place)
),

ranges as (
    select
        variable as question,
        -- With no declared range, the exact span would give away the highest answer.
        case
            when options is null and highest is null
                then round(span, -cast(floor(log10(span)) as integer))
            else span
        end as span
    from spans(run_number)
    join (from store.variables where run = run_number) using (variable)
),

figures as (
    select
        *,
        -- A share's own interval is Wilson's, on the effective number of units.
        case
            when option > 0 and not is_effect and people_se is not null
                then coalesce(people * (1 - people) / nullif(round(people_se, 9), 0) ^ 2, n)
        end as effective_n
    from both_sides('signed_means', 'unit_influences', run_number)
    join spreads using (estimate)
    where coalesce(people, predicted) is not null
)

select
    model, condition, question,
    coalesce(o.label, 'mean') as option,
    treatment, c.label as level, reference, group_by, group_value,
    people, people_se,
    coalesce(wilson(people, effective_n, -t95(df)), people_low) as people_low,
    coalesce(wilson(people, effective_n, t95(df)), people_high) as people_high,
    predicted, predicted_se, predicted_low, predicted_high, difference, se, low, high,
    case when f.is_effect then people / people_sd end as people_d,
    case when f.is_effect then predicted / model_sd end as predicted_d,
    case when f.is_effect and people is not null then ols_se end as ols_se,
    corrected, corrected_se, corrected_low, corrected_high, reliance, rho, n_gained,
    n, n_predicted, df, paired,
    case
        when choices is null then true
        when choices = 2 then f.option = 2
        when ordered then f.option = 0
        else true
    end as headline,
    case when f.option = 0 then span else 1 end as span,
    row_number() over (partition by series, subgroup order by contrast, f.option) as position
from figures as f
join compared_series(run_number) using (series)
join (from contrasts(run_number) where sign = 1) as c using (contrast)
join subgroups(run_number) using (subgroup)
join ranges using (question)
left join option_labels(run_number) as o on o.variable = question and o.option = f.option
order by series, subgroup, contrast, f.option;
