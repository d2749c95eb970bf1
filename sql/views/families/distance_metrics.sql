-- One row per series, subgroup and distance that has no interval.
--
-- Stored in: metrics
-- Only if: not pooled
create macro distance_metrics(run_number) as table
select model, condition, question, group_by, group_value, metric, value, n
from store.distances
where run = run_number and metric <> 'tvd';
