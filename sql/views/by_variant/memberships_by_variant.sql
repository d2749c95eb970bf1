-- A variant's units are too few to split further, so its figures are for everyone.
--
-- Only if: variants > 1
create macro memberships_by_variant(run_number) as table
from memberships(run_number) where subgroup = 0;
