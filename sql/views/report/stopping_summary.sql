-- One row per run with `precision`: its rounds, its units, and how many subgroups are in each state
-- of `stopping`. It names no subgroup, so a report may read it.
create view stopping_summary as
select run, target, round, units, open, precise, exhausted, unread from store.rounds;
