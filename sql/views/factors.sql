-- One row per run, condition and factor: what varies between the trials of a unit.
--
-- factor: `arm`, `examples`, or another that the task varies.
-- level: The factor's level in this condition, as text.
-- rank: The level's place among the factor's, from 1. Counts rise, and names come as listed.
-- position: The factor's place among the task's, from 0.
-- counts: Of what its levels are counts, as in "3 examples". Null if they are names.
-- compared: Whether `comparisons` sets its levels against each other.
create view factors as
select run, study, condition, factor, level, rank, position, counts, compared
from store.levels
join store.factors using (run, factor)
join store.runs using (run);
