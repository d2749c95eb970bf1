-- One row per variant's series, unit and figure of the model's answers that a conclusion rests on.
-- Each figure is the mean of its score.
--
-- metric: `share` of an option, or `mean` of a number; `gap_slope`, the model's gaps as a multiple
--     of people's; and `spread`, its variety within the subgroups of `spreads` over people's.
-- is_square: Whether the figure is the root of that mean.
-- Only if: variants > 1
create macro aspect_scores(run_number) as table
with given as materialized (
    select
        series, whole, unit, option, p.choices, weight, predicted,
        case when option > 0 then predicted else predicted ^ 2 + spread end as square
    from predictions_by_variant(run_number) as p
    join variant_series(run_number) using (series)
    join memberships_by_variant(run_number) using (unit)
    where series > 0 and suffix = ''
),

gaps as (
    select
        series as whole, subgroup, option, scale,
        sum(truth_gap ^ 2 - truth_gap_noise) over own as people_squares,
        -- A gap is the covariance of the answers with being in the subgroup, over its size.
        truth_gap / people_squares * max(weight) over own / weight as pull
    from gap_misses(run_number)
    where in_shares and truth_of(run_number) = 'answer'
    window own as (partition by series)
    -- Where people's gaps are mostly noise, no multiple of them means anything.
    qualify subgroup > 0 and people_squares > sum(truth_gap_noise) over own
),

centred as (
    select
        series, whole, unit, option,
        (predicted - sum(weight * predicted) over own / sum(weight) over own)
        / nullif(1 - sum(weight ^ 2) over own / sum(weight) over own ^ 2, 0) as deviation
    from given
    window own as (partition by series, option)
),

slopes as (
    select series, unit, sum(coalesce(pull, 0) * deviation / coalesce(scale, 1)) as score
    from centred
    join memberships(run_number) using (unit)
    left join gaps using (whole, subgroup, option)
    where whole in (select whole from gaps)
    group by series, unit
),

-- Deviations from a cell's own mean are too small by that mean's variance, which is given back.
varieties as (
    select
        g.series, unit, by_deviation,
        1 - sum(g.weight ^ 2) over cell / sum(g.weight) over cell ^ 2 as kept,
        g.predicted - sum(g.weight * g.predicted) over cell / sum(g.weight) over cell as deviation,
        (square - g.predicted ^ 2) / scale ^ 2 / s.truth_variety as own_variety,
        scale ^ 2 * s.truth_variety as people
    from given as g
    join spreads(run_number) as s on s.series = whole
    join (select unit, subgroup from memberships(run_number)) as u using (unit)
    join misses(run_number) as m
        on m.series = whole and m.option = g.option and m.subgroup = u.subgroup
    where in_spread and m.group_by = s.group_by and truth_of(run_number) = 'answer'
    window cell as (partition by g.series, m.subgroup, g.option)
)

select
    series, unit, option,
    case when option > 0 then 'share' else 'mean' end as metric,
    predicted as score,
    option > 0 as share
from given
where option > 0 or choices is null
union all by name
select series, unit, 'gap_slope' as metric, score from slopes where score is not null
union all by name
select
    series, unit, 'spread' as metric,
    sum(own_variety + deviation ^ 2 / kept / people) as score,
    any_value(by_deviation) as is_square
from varieties
where kept > 1e-9
group by series, unit;
