-- One row per judged series and unit that the forest predicts too: how well each tells people
-- apart, and the unit's influence on the difference and on the model's own.
--
-- Skill is the correlation between answers and people's own: Pearson's for a number or a scale, and
-- over all options for a class (Gorodkin's R_K). The forest answers in the model's manner. Its
-- draws need no lottery, as drawing leaves the covariance alone and adds a known variance: that of
-- its probabilities, or for a number its own squared error.
--
-- Shared: yes
create macro skills(run_number) as table
with sides as materialized (
    select j.series, manner, j.ordered, side, if(side = 1, j.series, f.series) as source
    from judged(run_number) as j
    join series(run_number) as f using (condition, question)
    join store.models as m on m.run = run_number and m.model = f.model
    cross join (values (1), (-1)) as sides (side)
    where m.baseline = 'forest' and suffix = ''
),

shared_units as materialized (
    select s.series, unit
    from sides as s
    join predictions(run_number) as p on p.series = s.source
    where observed is not null and option = least(coalesce(choices, 0), 1)
    group by all
    having count(*) = 2
),

given as not materialized (
    select
        s.series, side, unit, option, manner, ordered, observed, spread,
        case when manner = 'top' and option > 0 then drawn else predicted end as said
    from sides as s
    join predictions(run_number) as p on p.series = s.source
    where option > 0 or choices is null
),

-- `square` is the mean square of what is compared: of one draw, or of `said` itself.
coordinates as not materialized (
    select
        series, side, unit, option, said, observed,
        case
            when manner <> 'draws' then said ^ 2
            when option > 0 then said
            when side = 1 then said ^ 2 + spread
            else said ^ 2 + (said - observed) ^ 2
        end as square
    from given
    where not ordered
    union all
    select
        series, side, unit, 0, sum(option * said), sum(option * observed),
        case when manner = 'draws' then sum(option ^ 2 * said) else sum(option * said) ^ 2 end
    from given
    where ordered
    group by series, side, unit, manner
),

cases as not materialized (
    from coordinates
    semi join shared_units using (series, unit)
    join (select unit, weight from memberships(run_number) where subgroup = 0) using (unit)
),

centres as materialized (
    select
        series, side, option,
        sum(weight) as total,
        sum(weight * said) / total as mean_said,
        sum(weight * observed) / total as mean_observed
    from cases
    group by series, side, option
),

products as materialized (
    select
        series, side, unit,
        any_value(weight / total) as part,
        sum((said - mean_said) * (observed - mean_observed)) as together,
        sum(square - said ^ 2 + (said - mean_said) ^ 2) as own,
        sum((observed - mean_observed) ^ 2) as people
    from cases
    left join lookup('centres') using (series, side, option)
    group by series, side, unit
),

correlations as materialized (
    select
        series, side,
        -- What is left of a constant, after its mean is taken off, is rounding error.
        nullif(round(sum(part * own), 14), 0) as own_variance,
        nullif(round(sum(part * people), 14), 0) as people_variance,
        -- One answer for everyone tells nobody apart.
        coalesce(sum(part * together) / sqrt(own_variance * people_variance), 0) as skill
    from products
    group by series, side
),

influences as (
    select
        series, unit, side, skill,
        coalesce(part * (
            together / sqrt(own_variance * people_variance)
            - skill / 2 * (own / own_variance + people / people_variance)
        ), 0) as influence
    from products
    left join lookup('correlations') using (series, side)
    where people_variance is not null
)

select
    series, unit,
    any_value(skill) filter (side = 1) as skill,
    any_value(skill) filter (side = -1) as forest_skill,
    sum(influence) filter (side = 1) as own_influence,
    sum(side * influence) as influence
from influences
group by series, unit;
