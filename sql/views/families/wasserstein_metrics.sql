-- One row per series of a number and subgroup: the area between the cumulative distributions of
-- the model's answers and of people's, in the number's own units.
--
-- Stored in: metrics
-- Only if: not pooled
create macro wasserstein_metrics(run_number) as table
with numbers as (from outcomes(run_number) where choices is null),

masses as (
    select
        series, subgroup,
        case when side > 0 then value else true_value end as point,
        sum(side * weight) as surplus,
        sum(weight) / 2 as mass,
        sum(0.5 / repeats) as units
    from weighted_answers('numbers', run_number), (values (1), (-1)) as sides (side)
    group by all
),

strips as (
    select *, abs(sum(surplus) over rising) * (lead(point) over rising - point) as area
    from masses
    window rising as (partition by series, subgroup order by point rows unbounded preceding)
),

figures as (
    select series, subgroup, coalesce(sum(area), 0) / sum(mass) as value, round(sum(units)) as n
    from strips
    group by series, subgroup
)

select * exclude (series, subgroup, suffix), 'wasserstein' || suffix as metric
from named('figures', run_number);
