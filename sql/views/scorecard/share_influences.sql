-- One row per judged series and unit, with its influence on each aspect that rests on shares and
-- means: on the squares of `shares`, `gaps` and `overall`, and on the ratio of `spread`.
--
-- Shared: yes
create macro share_influences(run_number) as table
with slopes as materialized (
    select
        series, subgroup, option, g.predicted, g.truth, miss,
        g.predicted_variety, g.truth_variety,
        case when in_shares then 2 / weight else 0 end as twice,
        case when subgroup = 0 then twice * half * miss else 0 end as for_shares,
        case
            when subgroup > 0 then twice * half * gap_miss / subgroups
            -- Everyone's figure is taken off in every gap.
            else -twice * half * sum(gap_miss) over (partition by series, option)
                / greatest(subgroups, 1)
        end as for_gaps,
        case when subgroup > 0 or subgroups = 0
            then twice * brier_factor(choices) * miss / greatest(subgroups, 1) else 0
        end as for_overall,
        -- At a ratio below 1 this is the slope of the line to 1, which a test against 1 needs:
        -- a model that never varies would otherwise have no error at all.
        greatest(s.predicted_variety / s.truth_variety, 1) as ratio,
        case when in_spread and s.group_by = g.group_by
            then 1 / total / s.truth_variety
                / case when by_deviation then 1 + s.predicted / s.truth else 1 end
            else 0
        end as for_spread
    from gap_misses(run_number) as g
    left join spreads(run_number) as s using (series)
),

deviations as not materialized (
    select
        series, unit, weight, for_shares, for_gaps, for_overall, for_spread,
        c.predicted - observed - miss as deviation,
        predicted_square - 2 * s.predicted * c.predicted + s.predicted ^ 2 - predicted_variety
        - ratio * ((observed - truth) ^ 2 - truth_variety) as variety
    from scaled_cases(run_number) as c
    join memberships(run_number) using (unit)
    left join lookup('slopes') as s using (series, subgroup, option)
)

select
    series, unit,
    sum(weight * for_shares * deviation) as shares,
    sum(weight * for_gaps * deviation) as gaps,
    sum(weight * for_overall * deviation) as overall,
    sum(weight * for_spread * variety) as spread
from deviations
group by series, unit;
