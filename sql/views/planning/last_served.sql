-- One row per model of these runs: what served its last reply, in the first run that has one.
create macro last_served(run_numbers) as table
select
    links.model,
    arg_max_null(served_model, (-list_position(run_numbers, links.run), sent_at)) as served
from store.links
join store.calls using (key)
where list_contains(run_numbers, links.run) and error is null and finish <> 'refusal'
    and links.role not in ('reader', 'fallback')
group by all;
