-- One row per subgroup that a unit belongs to, but for everyone. It reads `store.units`, so that a
-- report's public copy, which names no unit, leaves it out.
create macro unit_subgroups(run_number, unit_name) as table
select group_by, group_value from store.units join store.members using (run, unit)
where run = run_number and unit = unit_name and group_by <> 'all';
