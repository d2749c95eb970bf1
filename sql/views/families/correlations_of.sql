-- The rows of `correlations` for one run. The model answers each question apart, so the spread of
-- its answers for one unit adds to their variance and not to their covariance.
--
-- Stored in: correlations
create macro correlations_of(run_number) as table
with drawn_variants as (
    select model, condition, question as variable, hash(unit) as unit, min(variant) as variant
    from counted_answers(run_number)
    where variant is not null
    group by all
),

scales as materialized (
    select
        series, unit, observed, spread,
        -- A wording that moves all of a unit's answers alike would seem to tie them together.
        predicted - case
            when count(variant) over worded < 10 then 0
            else avg(predicted) over worded - avg(predicted) over (partition by series)
        end as predicted,
        dense_rank() over (order by model, condition) as setting
    from predictions(run_number)
    join series(run_number) using (series)
    left join drawn_variants using (model, condition, variable, unit)
    where option = 0 and observed is not null and suffix = '' and not baseline
    window worded as (partition by series, variant)
),

both_answers as not materialized (
    select
        a.series as a, b.series as b, weight, stratum, cluster,
        a.predicted as f, b.predicted as g, a.observed as x, b.observed as y,
        a.spread as f_spread, b.spread as g_spread
    from scales as a
    join scales as b on a.setting = b.setting and a.unit = b.unit and a.series < b.series
    join memberships(run_number) as m on m.unit = a.unit and subgroup = 0
),

centres as materialized (
    select
        a, b,
        sum(weight) as total,
        sum(weight * f) / total as f_mean,
        sum(weight * g) / total as g_mean,
        sum(weight * x) / total as x_mean,
        sum(weight * y) / total as y_mean
    from both_answers
    group by a, b
),

products as not materialized (
    select
        a, b, stratum, cluster,
        weight / total as part,
        (f - f_mean) * (f - f_mean) + f_spread as ff,
        (g - g_mean) * (g - g_mean) + g_spread as gg,
        (f - f_mean) * (g - g_mean) as fg,
        (x - x_mean) * (x - x_mean) as xx,
        (y - y_mean) * (y - y_mean) as yy,
        (x - x_mean) * (y - y_mean) as xy
    from both_answers
    left join lookup('centres') using (a, b)
),

coefficients as materialized (
    select
        a, b,
        -- What is left of a constant, after its mean is taken off, is rounding error.
        nullif(round(sum(part * ff), 16), 0) as f_variance,
        nullif(round(sum(part * gg), 16), 0) as g_variance,
        nullif(round(sum(part * xx), 16), 0) as x_variance,
        nullif(round(sum(part * yy), 16), 0) as y_variance,
        sum(part * fg) / sqrt(f_variance * g_variance) as predicted,
        sum(part * xy) / sqrt(x_variance * y_variance) as truth
    from products
    group by a, b
),

unit_influences as (
    select
        a, b, stratum, cluster,
        part * (
            fg / sqrt(f_variance * g_variance) - predicted * (ff / f_variance + gg / g_variance) / 2
            - xy / sqrt(x_variance * y_variance) + truth * (xx / x_variance + yy / y_variance) / 2
        ) as influence
    from products
    left join lookup('coefficients') using (a, b)
)

select
    p.model, p.condition,
    p.question as a,
    q.question as b,
    predicted, truth,
    predicted - truth as difference,
    difference - half_width(se, df, n) as low,
    difference + half_width(se, df, n) as high,
    n
from variances('unit_influences', run_number) as v
join coefficients using (a, b)
join series(run_number) as p on p.series = v.a
join series(run_number) as q on q.series = v.b
order by p.series, q.series;
