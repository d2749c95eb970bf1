-- One row per model and subgroup with answers, everyone included: how well it is known, at the worst
-- of all conditions, questions and options. It says nothing of where a difference lies, so a run
-- may stop by it.
--
-- half_width: Of the 95% interval for the model's share less people's; for a number, for the mean
--     miss as a share of the range. With labels, accuracy counts too. It is widened a little, where
--     it may be narrow by luck. Infinite if there is none.
-- fewest: Units with a usable answer.
-- unread: Whether a series was passed over, because under a fifth of `enough` or more units gave
--     it a usable answer. Waiting for such a series would buy the whole file.
create macro subgroup_widths(run_number, enough) as table
with own_series as materialized (
    select series, case when choices is null then span else 1 end as scale
    from series(run_number)
    join spans(run_number) using (variable)
    where series > 0 and suffix = ''
),

unit_scores as not materialized (
    -- A question that people were not asked has only the model's own share to go by.
    select
        series, unit, option as metric, (predicted - coalesce(observed, 0)) / scale as score,
        false as share, true as detailed
    from predictions(run_number)
    join own_series using (series)
    -- The second of two options has the interval of the first.
    where choices is null or option = 1 or (option > 1 and choices > 2)
    union all
    select series, unit, -1, score, share, true
    from accuracy_scores(run_number)
    semi join own_series using (series)
    where truth_of(run_number) = 'label'
),

widths as (
    select
        series, subgroup,
        min(n) filter (metric >= 0) as usable,
        max(coalesce((high - low) / 2, cast('inf' as double))) as width
    from means('unit_scores', run_number)
    group by series, subgroup
),

heard as (
    select series, subgroup, count(*) as units, sum(weight) ^ 2 / sum(weight ^ 2) as kish_n
    from (select distinct series, unit from outcomes(run_number))
    semi join own_series using (series)
    join memberships(run_number) using (unit)
    group by series, subgroup
),

cells as (
    select
        series, subgroup, width,
        coalesce(usable, 0) as answered,
        units >= enough and answered < units / 5 as passed_over,
        kish_n * usable / units as effective_n,
        median(width ^ 2 * effective_n) filter (isfinite(width) and not is_small(usable))
            over (partition by series) as typical
    from heard
    left join widths using (series, subgroup)
),

-- A subgroup that has drawn too few of a rare answer looks precise, and its share is off. Closing
-- it for that would bias it. So none is taken to vary less than the typical one; and among n units
-- that all agree, a share of 3 / n may still differ (the rule of three).
guarded as (
    select
        *,
        case
            when answered = 0 then cast('inf' as double)
            else sqrt(greatest(width ^ 2, typical / effective_n) + (3 / answered) ^ 2)
        end as cautious
    from cells
)

select
    model, group_by, group_value,
    max(cautious) filter (not passed_over) as half_width,
    min(answered) filter (not passed_over) as fewest,
    bool_or(passed_over) as unread
from guarded
join series(run_number) using (series)
join subgroups(run_number) using (subgroup)
group by model, group_by, group_value;
