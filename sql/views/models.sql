-- One row per run and model, baselines too.
--
-- position: Its place in the study's order, from 0. Baselines come last.
-- baseline: A baseline's bare name, such as `forest`. Null for a model that is asked.
-- planned: Trials in all.
create view models as
select run, study, model, position, baseline, planned
from store.models
join store.runs using (run);
