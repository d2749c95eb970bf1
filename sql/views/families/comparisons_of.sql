-- The rows of `comparisons` for one run.
--
-- Stored in: comparisons
create macro comparisons_of(run_number) as table
with run_pairs as materialized (from pairs(run_number))

from differences('run_pairs', run_number, run_number);
