-- One row per subgroup of a run, numbered in the study's order. Everyone is subgroup 0.
--
-- Shared: yes
create macro subgroups(run_number) as table
select
    cast(row_number() over (order by group_by <> 'all', group_by, min(position), group_value) - 1
        as integer) as subgroup,
    group_by,
    group_value
from store.members
where run = run_number
group by group_by, group_value;
