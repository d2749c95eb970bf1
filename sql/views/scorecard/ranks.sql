-- One row per model and condition: its place by `overall`, among those that were asked the same.
--
-- Shared: yes
create macro ranks(run_number) as table
with unlike as (
    select condition, list(level order by factor) as levels
    from store.levels
    join store.factors using (run, factor)
    where run = run_number and not compared
    group by condition
),

totals as (
    select
        entry, hash(list(question order by question), any_value(levels)) as contest,
        sum(share * (estimate - coalesce(noise, 0))) as error
    from entries(run_number)
    left join unlike using (condition)
    where aspect = 'overall'
    group by entry
),

on_overall as not materialized (from pooled_influences(run_number) where aspect = 'overall')

-- Fewer units than 30 are too few to rank, as in is_small().
from ranked_entries('totals', 'on_overall', 30, run_number);
