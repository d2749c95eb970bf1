-- One row per series, option, contrast, sign and unit: what the unit adds to that side's mean.
--
-- A model that was asked under every cell is averaged over the other treatments, each combination
-- counting as often as people saw it, so that both sides estimate the same effect.
--
-- y: The person's answer, if they saw this level.
-- f, square: The model's answer, and its mean square. For an effect, only cells count whose partner
--     at the other level is usable too, which makes it a mean of paired differences.
-- f_any: The same from all usable cells.
-- f_seen: The model's answer under what the person saw.
-- Only if: run in (select run from store.treatments)
create macro contrast_scores(run_number) as table
with cell_levels as (
    select
        cell, t.position as place, rank as level,
        hash(list(rank) over (
            partition by cell order by t.position
            rows between unbounded preceding and unbounded following exclude current row
        )) as others
    from (select distinct on (cell) cell, condition from store.cells where run = run_number)
    join store.levels as l using (condition)
    join store.treatments as t on t.run = l.run and treatment = factor
    where l.run = run_number
),

mixes as (
    select place, others, count(*) as mix
    from store.assignments
    join cell_levels using (cell)
    where run = run_number
    group by all
),

seen_levels as (
    select hash(unit) as unit, position as place, option as level
    from store.truths
    join store.treatments using (run)
    join option_labels(run_number) using (variable, label)
    where run = run_number and variable = treatment
),

due as (select series, crossed from compared_series(run_number)),

crossed_cases as (
    select
        *,
        count(f) over (partition by series, option, contrast, unit, others) = 2 or not is_effect
            as is_whole
    from compared_cases(run_number)
    semi join (from due where crossed) using (series)
    join cell_levels using (cell)
    join mixes using (place, others)
    join contrasts(run_number) using (place, level)
    where in_slice(series, (select count(*) from due))
)

select
    series, option, contrast, sign, unit,
    max(y) as y,
    sum(mix * f) filter (is_whole) / sum(mix) filter (is_whole and f is not null) as f,
    sum(mix * square) filter (is_whole) / sum(mix) filter (is_whole and square is not null)
        as square,
    sum(mix * c.f) / sum(mix) filter (c.f is not null) as f_any,
    max(c.f) filter (seen) as f_seen
from crossed_cases as c
group by series, option, contrast, sign, unit
union all
select series, option, contrast, sign, unit, y, f, square, f, f
from compared_cases(run_number)
semi join (from due where not crossed) using (series)
join seen_levels using (unit)
join contrasts(run_number) using (place, level)
where in_slice(series, (select count(*) from due));
