-- The rows of `comparisons` for one run.
--
-- Stored in: comparisons
-- Sliced: yes
create macro comparisons_of(run_number) as table
with all_pairs as (select *, count(*) over () as places from pairs(run_number)),

run_pairs as materialized (select * exclude (places) from all_pairs where in_slice(pair, places)),

pooled_differences as (from differences('run_pairs', run_number, run_number, true))

from with_variant_differences('pooled_differences', run_number);
