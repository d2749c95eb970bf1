-- The rows of `subgroups`, with whether several variables define each.
create macro listed_subgroups(run_number) as table
select s.*, coalesce(len(variables), 0) > 1 as crossed
from subgroups(run_number) as s
left join store.groupings as g on g.run = run_number and g.group_by = s.group_by;
