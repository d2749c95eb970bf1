-- One row per comparison of a run: two series that differ in one respect. A model is set against
-- the earlier ones and the baselines, and a condition against those of condition_pairs().
create macro pairs(run_number) as table
with placed as (
    select s.*, m.position
    from series(run_number) as s
    join store.models as m on m.run = run_number and m.model = s.model
    where detailed
),

found as (
    select
        a.series,
        b.series as other_series,
        case when b.baseline then 'baseline' else 'model' end as kind,
        b.model as other
    from placed as a
    join placed as b using (condition, question, suffix)
    where not a.baseline and (b.baseline or b.position < a.position)
    union all
    select a.series, b.series, factor, other_level
    from placed as a
    join condition_pairs(run_number) using (condition)
    join placed as b using (model, question, suffix)
    where compared and not a.baseline and b.condition = other_condition
)

select cast(row_number() over (order by series, other_series) as integer) as pair, * from found;
