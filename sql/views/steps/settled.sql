-- The rows of the stored table that `stored` names, with their study and the provisional mark.
create macro settled(stored) as table
select run, study, r.* exclude (run), provisional
from query_table(stored) as r
join store.runs using (run)
join store.settlements using (run);
