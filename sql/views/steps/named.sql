-- The rows of the table that `numbered` names, with names in place of series and subgroup numbers.
create macro named(numbered, run_number) as table
select model, condition, question, group_by, group_value, suffix, r.*
from query_table(numbered) as r
join series(run_number) as s on s.series = r.series
join subgroups(run_number) as g on g.subgroup = r.subgroup
order by r.series, r.subgroup;
