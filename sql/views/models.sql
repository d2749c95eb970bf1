-- One row per run and model, baselines too.
--
-- position: Its place in the study's order, from 0. Baselines come last.
-- baseline: A baseline's bare name, such as `forest`. Null for a model that is asked.
-- planned: Trials in all.
-- sampled: Whether its written replies are draws. At temperature 0 they are its likeliest answers.
create view models as
select run, study, model, position, baseline, planned, sampled
from store.models
join store.runs using (run);
