-- One row per model, condition and question that has figures, in the study's order. A pooled task
-- has the one question `all`.
create macro judged_cases(run_number) as table
with judged as (
    select
        arm, pooled, case when pooled then 'all' else question end as question,
        min(question_position) as place, arg_min(headline, question_position) as headline
    from questions join store.runs using (run)
    where run = run_number
    group by all
),

ranked as (
    select condition, list(rank order by position) as ranks
    from factors where run = run_number group by condition
)

select model, condition, question, headline as metric, pooled
from metrics
join judged using (arm, question)
join ranked using (condition)
join models using (run, model)
where run = run_number and group_by = 'all' and metric = 'answer_rate' and not is_baseline
order by position, ranks, place;
