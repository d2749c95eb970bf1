-- One row per reply that a finished trial used. Their places follow the trial's steps.
create macro placed_links(run_number) as table
select rowid as place, * from store.links where run = run_number;
