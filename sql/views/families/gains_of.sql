-- The rows of `gains` for one run. A rating is paired with the same cell's rating of the same item
-- in the same draw, so a gain owes nothing to which items happened to stay hidden.
--
-- Stored in: gains
-- Only if: pooled
create macro gains_of(run_number) as table
with grid_points as (
    select series, model, condition from series(run_number) where question = 'all' and not baseline
),

grid_steps as (
    select g.series, factor as more, s.series as start, cast(other_level as integer) as fewest
    from grid_points as g
    join condition_pairs(run_number) using (condition)
    join grid_points as s on s.model = g.model and s.condition = other_condition
    where counts is not null
),

rating_errors as materialized (
    select series, hash(a.unit) as unit, repeat, hash(question) as item,
        abs(a.value - t.value) as error
    from counted_answers(run_number) as a
    join grid_points using (model, condition)
    join store.truths as t on t.run = run_number and t.unit = a.unit and t.variable = a.question
    where status = 'ok'
),

table_gains as (
    select g.series, more, a.unit, a.repeat, avg(a.error) as error, avg(b.error - a.error) as gain
    from grid_steps as g
    join rating_errors as a on a.series = g.series
    join rating_errors as b
        on b.series = g.start and b.unit = a.unit and b.repeat = a.repeat and b.item = a.item
    group by all
),

cell_gains as materialized (
    select
        series, more as metric, unit,
        avg(error) as error, avg(gain) as score, false as share, true as detailed
    from table_gains
    group by series, more, unit
),

group_errors as (
    select series, subgroup, metric, avg(error) as error
    from cell_gains
    join memberships(run_number) using (unit)
    group by all
),

group_gains as (
    select
        *,
        count(*) filter (not is_small(n)) over (partition by series, metric, subgroup = 0) as tests,
        -- Rounding errors must not part two series that give the same answers.
        1e-9 + case
            when subgroup = 0 then high - value
            when not is_small(n) then t_quantile(normal_quantile(0.025 / tests), n - 1) * se
        end as reach
    from means('cell_gains', run_number)
    join group_errors using (series, subgroup, metric)
    join (select series, more as metric, fewest from grid_steps) using (series, metric)
)

select
    model, condition, group_by, group_value,
    metric as more,
    fewest,
    error + value as error_before,
    error,
    value as gain,
    low,
    high,
    case
        when value > reach then 'helps'
        when value < -reach then 'hurts'
        when reach is not null then 'unclear'
    end as effect,
    n as cells
from named('group_gains', run_number);
