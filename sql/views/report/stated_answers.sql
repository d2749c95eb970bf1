-- One row per model of a run, arm and question whose answers have probabilities, as `stated` in
-- series(). A recorded model may have them or not, whatever its arm asks for.
create macro stated_answers(run_number) as table
select distinct model, arm, question
from store.answers
join condition_columns using (run, condition)
where run = run_number and probabilities is not null;
