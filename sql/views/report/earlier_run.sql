-- At most one row: the last run of an earlier epoch of a run's study in which a model answered.
-- One of the very same study goes before an edited one. A replayed run is of no study here.
create macro earlier_run(run_number) as table
select old.run, old.created_at, old.identity = own.identity as same
from store.runs as own
join store.runs as old using (study, task)
where own.run = run_number and old.epoch < own.epoch
    and own.package is null and old.package is null
    and old.run in (
        select run from store.answers join store.models using (run, model) where baseline is null
    )
order by same desc, old.run desc
limit 1;
