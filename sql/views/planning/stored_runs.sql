-- One row per run, with all that is stored of its study, its cost and its place among other runs.
create macro stored_runs() as table
from store.runs join store.versions using (run);
