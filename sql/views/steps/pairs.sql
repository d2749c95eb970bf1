-- One row per comparison of a run: two series that differ in one respect. A model is set against
-- the earlier ones and the baselines, and a condition against those of condition_pairs().
-- Pairs of models grow with the square of their number, and 13 of 190,000 answers each would take
-- half an hour. So past 5 million pairs of answers, the first model is the only one to be met.
create macro pairs(run_number) as table
with placed as (
    select s.*, m.position
    from series(run_number) as s
    join store.models as m on m.run = run_number and m.model = s.model
    where detailed
),

rivals as (
    select
        case
            when (select count(*) from outcomes(run_number) where series > 0) * (count(*) - 1) / 2
                > 5e6 then min(position)
            else max(position)
        end as last_rival
    from store.models
    where run = run_number and baseline is null
),

found as (
    select
        a.series,
        b.series as other_series,
        case when b.baseline then 'baseline' else 'model' end as kind,
        b.model as other
    from placed as a
    join placed as b using (condition, question, suffix)
    cross join rivals
    where not a.baseline and (b.baseline or (b.position < a.position and b.position <= last_rival))
    union all
    select a.series, b.series, factor, other_level
    from placed as a
    join condition_pairs(run_number) using (condition)
    join placed as b using (model, question, suffix)
    where compared and not a.baseline and b.condition = other_condition
)

select cast(row_number() over (order by series, other_series) as integer) as pair, * from found;
