-- One row per deleted run of a study that cost something.
create macro deleted_runs() as table
from store.deleted_runs;
