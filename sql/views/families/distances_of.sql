-- The rows of `distances` for one run. A normal error is on average sqrt(2 / pi) standard errors
-- from 0, and a small divergence is chi^2 / (8 ln 2): that gives what sampling alone would show.
--
-- Stored in: distances
-- Only if: not pooled
create macro distances_of(run_number) as table
with questions_asked as materialized (
    select variable, ordered, len(options) as choices from store.variables where run = run_number
),

shares as (
    select
        d.*,
        ordered,
        choices,
        dense_rank() over (order by model, condition, question, group_by, group_value)
            as cell,
        any_value(truth) filter (group_by = 'all')
            over (partition by model, condition, question, d.position) as overall
    from store.distributions as d
    join questions_asked on variable = d.question
    where d.run = run_number and d.position > 0
),

guesses as (
    select
        *,
        case source when 'value' then predicted when 'uniform' then 1 / choices else overall end
            as guess,
        sum(guess - truth) over rising as gap_so_far,
        sum(truth) over rising as truth_so_far
    from shares, (values ('value'), ('uniform'), ('marginal')) as sources (source)
    window rising as (partition by cell, source order by position)
),

measured as (
    select
        cell, source,
        sum(abs(guess - truth)) / 2 as tvd,
        abs(sum(jsd_term(guess, truth))) as jsd,
        sum(abs(gap_so_far)) as wasserstein
    from guesses
    group by cell, source
    union all
    select
        cell, 'sampling',
        sum(truth_se) * sqrt(2 / pi()) / 2,
        sum(truth_se ^ 2 / nullif(truth, 0)) / (8 * ln(2)),
        sum(sqrt(abs(round(truth_so_far * (1 - truth_so_far), 12)) / effective_n)) * sqrt(2 / pi())
    from guesses
    where source = 'value'
    group by cell
),

cells as (
    select distinct
        cell, model, condition, question, group_by, group_value, n, ordered, choices
    from shares
),

uniform_distances as (from measured join cells using (cell) where source = 'uniform'),

by_question as (
    select model, group_by, group_value, question, avg(tvd) as question_tvd
    from uniform_distances
    group by all
),

by_study as (
    select *, sum(question_tvd) over study as total, count(*) over study as questions
    from by_question
    window study as (partition by model, group_by, group_value)
),

-- SimBench scales by how far the study's questions lie from uniform, each counting once. A cell's
-- own question goes by the cell's own units, as series differ in whom they answered for.
scales as (
    select cell, nullif(round((total - question_tvd + tvd) / questions, 12), 0) as scale
    from uniform_distances
    join by_study using (model, group_by, group_value, question)
),

derived as (
    select
        cell, source, tvd, jsd, wasserstein,
        1 - wasserstein / nullif(choices - 1, 0) as alignment,
        100 * (1 - tvd / scale) as simbench
    from measured
    join cells using (cell)
    join scales using (cell)
)

select
    model, condition, question, group_by, group_value, metric,
    any_value(figure) filter (source = 'value') as value,
    any_value(figure) filter (source = 'uniform') as uniform,
    any_value(figure) filter (source = 'marginal') as marginal,
    any_value(figure) filter (source = 'sampling') as sampling,
    n
from derived
-- DuckDB 1.5 cannot read a plain list of columns here from a stored macro.
unpivot include nulls (figure for metric in (columns(* exclude (cell, source))))
join cells using (cell)
where ordered or metric not in ('wasserstein', 'alignment')
group by all
order by all;
