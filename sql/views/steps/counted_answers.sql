-- One row per stored answer that the figures of a run rest on: those of each model's whole waves.
create macro counted_answers(run_number) as table
with waiting as (
    select model, unit
    from whole_waves(run_number) as whole
    join store.waves as w on w.run = run_number and w.wave > whole.waves
)

from store.answers
anti join waiting using (model, unit)
where run = run_number;
