-- One row per series: `structure`, the mean of that in `gaps` over the ways of grouping people,
-- each weighted by its subgroups less one.
--
-- Stored in: metrics
-- Only if: not pooled
create macro structure_metrics(run_number) as table
select
    model, condition, question,
    'all' as group_by,
    'all' as group_value,
    'structure' as metric,
    sum(structure * (subgroups - 1)) / sum(subgroups - 1) filter (structure is not null) as value,
    max(n) as n
from store.gaps
where run = run_number
group by all;
