-- One row per answer of a run. In an experiment, its condition is the one without the
-- treatments, under which results are stored.
--
-- cell: The treatments' levels that it was asked under. Null if each unit is asked only under its own.
-- seen: Whether the unit saw those. Only then may the answer be set beside the person's.
create macro placed_answers(run_number) as table
select
    a.* replace (coalesce(as_seen, a.condition) as condition),
    c.cell,
    c.cell is not distinct from own.cell or c.cell is null as seen
from all_answers() as a
left join (from store.cells where run = run_number) as c on c.condition = a.condition
left join (from store.assignments where run = run_number) as own on own.unit = a.unit
where a.run = run_number;
