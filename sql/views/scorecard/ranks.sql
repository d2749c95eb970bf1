-- One row per model and condition: its place by `overall`, among those that were asked the same.
--
-- The rank is 1 more than the number that are surely better, so equal ranks are ties. Differences
-- are paired on units, at 5% for all pairs together (Bonferroni). Each is tested against the first
-- 12 alone, and one that is surely worse than them all has its plain place.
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

placed as materialized (
    select
        *,
        row_number() over (partition by contest order by error, entry desc) as place,
        count(*) over (partition by contest) as entrants
    from totals
),

matches as materialized (
    select a.entry, b.entry as rival, a.error - b.error as lead, a.entrants
    from placed as a
    join placed as b on a.contest = b.contest and b.place < a.place and b.place <= 12
),

on_overall as not materialized (from pooled_influences(run_number) where aspect = 'overall'),

signed as (
    select m.entry, rival, unit, stratum, cluster, influence
    from matches as m join on_overall as o on o.entry = m.entry
    union all
    select m.entry, rival, unit, stratum, cluster, -influence
    from matches as m join on_overall as o on o.entry = m.rival
),

net as (
    select entry, rival, stratum, cluster, sum(influence) as influence
    from signed
    group by entry, rival, unit, stratum, cluster
),

beaten as (
    select
        entry,
        count(*) filter (
            not is_small(n) and lead > 1e-12
            + se * t_quantile(normal_quantile(0.05 / (entrants * (entrants - 1))), df)
        ) as better
    from variances('net', run_number)
    join matches using (entry, rival)
    group by entry
)

select
    entry,
    cast(dense_rank() over (order by contest) as integer) as contest,
    cast(case when better = 12 then place else 1 + coalesce(better, 0) end as integer) as rank
from placed
left join beaten using (entry);
