-- The rows of the small table that `summary` names, to be left-joined to the many rows that it sums
-- up. Passing them through one list tells the planner that they are few: left to guess, it may
-- build its hash table from the large side, which takes ten times as long.
create macro lookup(summary) as table
select unnest(list(entry), max_depth := 2) from query_table(summary) as entry;
