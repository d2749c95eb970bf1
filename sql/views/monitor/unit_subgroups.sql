-- One row per subgroup that a unit belongs to, but for everyone.
create macro unit_subgroups(run_number, unit_name) as table
select group_by, group_value from store.members
where run = run_number and unit = unit_name and group_by <> 'all';
