-- One row per stored answer that the figures of a run rest on: those of each model's whole waves,
-- as the last settling found them. An experiment's answers under conditions that the unit did not
-- see come only with `unseen`.
create macro counted_answers(run_number, unseen := false) as table
from placed_answers(run_number)
anti join waiting_units(run_number) using (model, unit)
where seen or unseen;
