-- One row per model of a run, or its reader, whose address now serves another model than it did, so
-- that requests with stored replies were sent again.
--
-- served: What it served before.
create macro changed_models(run_number) as table
select
    new.model,
    new.role = 'reader' as is_reader,
    new.served_model,
    list(distinct old.served_model order by old.served_model) as served,
    count(distinct new.key) as requests
from store.calls as new
join store.calls as old on old.request = new.request
where new.run = run_number and new.key <> new.request and new.error is null and old.error is null
    and old.sent_at < new.sent_at and old.served_model <> new.served_model
group by all;
