-- The rows of `estimates` for one run, by PPI++ (Angelopoulos, Duchi and Zrnic, 2023):
-- mean(y) + reliance * (mean(f) among the unlabelled - mean(f) among the labelled).
-- The last mean takes in labelled people who gave no answer, since their like are among the
-- unlabelled too. Where the model gave no usable answer, its mean prediction stands in.
--
-- Stored in: estimates
-- Only if: not pooled
create macro estimates_of(run_number) as table
with people as materialized (from ppi_cases(run_number)),

centres as materialized (
    select
        series, subgroup, option,
        count(y) as answered,
        count(*) filter (not labelled) as unlabelled,
        sum(weight) filter (y is not null) as answered_total,
        sum(weight) filter (labelled) as labelled_total,
        sum(weight) filter (not labelled) as unlabelled_total,
        sum(weight * y) / answered_total as human_estimate,
        sum(weight * f) / sum(weight) filter (f is not null) as model_estimate
    from people
    group by series, subgroup, option
),

centred as not materialized (
    select *, coalesce(f - model_estimate, 0) as shift, y - human_estimate as residual
    from people
    left join lookup('centres') using (series, subgroup, option)
),

tuned as materialized (
    select
        series, subgroup, option,
        sum(weight * shift / labelled_total) filter (labelled) as labelled_shift,
        coalesce(sum(weight * shift / unlabelled_total) filter (not labelled), 0)
            as unlabelled_shift,
        sum(weight * shift * residual / answered_total) as covariance,
        sum(weight * shift * shift) / sum(weight) * count(*) / nullif(count(*) - 1, 0) as variance,
        count(*) filter (not labelled) / count(*) as unlabelled_part,
        case
            when variance > 1e-16
                then least(greatest(unlabelled_part * covariance / variance, 0), 1)
            else 0
        end as reliance
    from centred
    group by series, subgroup, option
),

unit_influences as (
    select
        series, subgroup, option, corrected, stratum, cluster,
        weight * coalesce(residual / answered_total, 0) + weight * corrected * reliance * case
            when labelled then (labelled_shift - shift) / labelled_total
            else (shift - unlabelled_shift) / unlabelled_total
        end as influence
    from centred
    join tuned using (series, subgroup, option)
    cross join (values (0), (1)) as estimators (corrected)
    where answered > 1
),

errors as (
    select
        series, subgroup, option,
        any_value(se) filter (corrected = 1) as se,
        any_value(se) filter (corrected = 0) as human_se,
        any_value(df) as df
    from variances('unit_influences', run_number)
    where df > 0
    group by all
),

figures as (
    select
        *,
        human_estimate + reliance * (unlabelled_shift - labelled_shift) as raw,
        case when option > 0 and raw is not null then least(greatest(raw, 0), 1) else raw end
            as estimate,
        case when se is not null then t95(least(df, answered - 1)) end as reach,
        case when se is not null then half_width(se, least(df, answered - 1), answered) end
            as margin,
        coalesce(nullif(estimate * (1 - estimate), 0) / nullif(round(se, 9), 0) ^ 2, answered)
            as effective_n
    from centres
    join tuned using (series, subgroup, option)
    left join errors using (series, subgroup, option)
    where answered > 0
)

select
    model, condition, question, group_by, group_value,
    coalesce(label, 'mean') as option,
    estimate, se,
    case when f.option > 0 then wilson(estimate, effective_n, -reach) else estimate - margin end
        as low,
    case when f.option > 0 then wilson(estimate, effective_n, reach) else estimate + margin end
        as high,
    human_estimate, human_se, model_estimate, reliance,
    answered as n,
    unlabelled,
    greatest(answered * ((human_se / nullif(se, 0)) ^ 2 - 1), 0) as n_gained
from figures as f
join series(run_number) using (series)
join subgroups(run_number) using (subgroup)
left join option_labels(run_number) using (variable, option)
order by series, subgroup, f.option;
