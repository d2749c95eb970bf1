-- One row per pair of series and statistic, for everyone: both are computed afresh on the units
-- that they share, and the influence on their difference is the difference of the influences.
-- The arguments name tables with the columns of like_pairs() and, twice, of predictions(). The
-- second also has the `shift` and `scatter` of residuals().
create macro statistic_differences(pair_list, own_predictions, other_predictions, run_number)
as table
with both_sides as materialized (
    select
        pair, a.unit, a.option, a.choices, a.observed,
        -- The shares of a few repeats rank units more coarsely than probabilities do.
        a.graded and b.graded and (manner is null or own_manner = other_manner) as graded,
        manner = 'draws' as as_draws,
        manner = 'top' and own_manner = 'probabilities' as as_top,
        manner = 'top' and other_manner = 'probabilities' as other_as_top,
        case when as_top then a.drawn else a.predicted end as predicted,
        case when as_draws then a.predicted else a.drawn end as drawn,
        case when as_top then 0 else a.spread end as spread,
        case when other_as_top then b.drawn else b.predicted end
            + case when as_draws then coalesce(shift, 0) else 0 end as other_predicted,
        case when as_draws then b.predicted else b.drawn end as other_drawn,
        case when other_as_top then 0 else b.spread end
            + case when as_draws then coalesce(scatter, 0) else 0 end as other_spread,
        b.observed as other_observed
    from query_table(pair_list) as p
    join query_table(own_predictions) as a on a.series = p.series
    join query_table(other_predictions) as b
        on b.series = p.other_series and b.unit = a.unit and b.option = a.option
    where a.observed is not null and b.observed is not null
),

-- The other side of a pair goes by the pair's number, negated.
side_cases as not materialized (
    select
        side * pair as series, subgroup, unit, weight, stratum, cluster, option, choices, graded,
        case when side > 0 then predicted else other_predicted end as predicted,
        case when side > 0 then observed else other_observed end as observed,
        case when side > 0 then drawn else other_drawn end as drawn,
        case when side > 0 then spread else other_spread end as spread
    from both_sides
    join memberships(run_number) using (unit)
    cross join (values (1), (-1)) as sides (side)
    where subgroup = 0
),

net_influences as (
    select
        abs(series) as pair, metric, stratum, cluster,
        any_value(value) filter (series > 0) as own,
        any_value(value) filter (series < 0) as other_value,
        sum(sign(series) * influence) as influence
    from statistics('side_cases')
    group by abs(series), metric, unit, stratum, cluster
)

select
    pair,
    0 as subgroup,
    metric,
    own as value,
    other_value,
    own - other_value as difference,
    case when df > 0 and difference is not null then v.se end as se,
    difference - half_width(v.se, df, n) as low,
    difference + half_width(v.se, df, n) as high,
    n
from variances('net_influences', run_number) as v;
