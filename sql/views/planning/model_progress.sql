-- One row per run and model, as in `progress`, with its place among the run's models.
create macro model_progress() as table
select progress.*, position
from progress join store.models using (run, model);
