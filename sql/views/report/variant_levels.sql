-- One row per question of a run, variant and factor that bears on its prompt, with its level.
create macro variant_levels(run_number) as table
from store.variant_levels where run = run_number;
