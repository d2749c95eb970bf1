-- One row: about how many rows the largest family of a run works through.
create macro workload(run_number) as table
with sizes as (
    select series, count(*) as size from predictions(run_number) where detailed group by all
)

select greatest(
    (select sum(size) from sizes)
    * (select count(*) / nullif(count(*) filter (subgroup = 0), 0) from memberships(run_number)),
    (select 3 * sum(size) from pairs(run_number) join sizes using (series)),
    1
) as size;
