-- One row per entry, aspect and unit: its influence on the figure for all questions. The same
-- people answer them all, so their influences are added before any variance is taken.
--
-- Shared: yes
create macro pooled_influences(run_number) as table
with sums as (
    select entry, aspect, unit, sum(share * influence) as influence
    from aspect_influences(run_number)
    join (select series, aspect, entry, share from entries(run_number)) using (series, aspect)
    group by entry, aspect, unit
)

select entry, aspect, unit, stratum, cluster, influence
from sums
join (from memberships(run_number) where subgroup = 0) using (unit);
