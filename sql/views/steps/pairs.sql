-- One row per comparison of a run: two series that differ in one respect. Later models and arms
-- are set against earlier ones, and each count of examples against the smallest.
create macro pairs(run_number) as table
with placed as (
    select
        s.*,
        m.position as model_place,
        (select min(position) from store.arms as a where a.run = run_number and a.arm = s.arm)
            as arm_place,
        min(examples) over (partition by s.model, arm) as least_examples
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
    join placed as b using (arm, known, examples, question, suffix)
    where not a.baseline and (b.baseline or b.model_place < a.model_place)
    union all
    select a.series, b.series, 'arm', b.arm
    from placed as a
    join placed as b using (model, known, examples, question, suffix)
    where not a.baseline and b.arm_place < a.arm_place
    union all
    select a.series, b.series, 'examples', cast(b.examples as varchar)
    from placed as a
    join placed as b using (model, arm, known, question, suffix)
    where not a.baseline and b.examples = b.least_examples and a.examples > b.examples
)

select cast(row_number() over (order by series, other_series) as integer) as pair, * from found;
