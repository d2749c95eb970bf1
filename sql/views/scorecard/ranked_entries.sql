-- One row per row of the table that `entry_errors` names, which has an entry, its contest and its
-- error. `entry_influences` names one with each unit's influence on those errors.
--
-- The rank is 1 more than the number that are surely better, so equal ranks are ties. Differences
-- are paired on units, of which it takes `fewest`, at 5% for all pairs together (Bonferroni). Each
-- is tested against the first 12 alone, and one that is surely worse than them all has its plain
-- place.
create macro ranked_entries(entry_errors, entry_influences, fewest, run_number) as table
with placed as materialized (
    select
        *,
        row_number() over (partition by contest order by error, entry desc) as place,
        count(*) over (partition by contest) as entrants
    from query_table(entry_errors)
),

matches as materialized (
    select a.entry, b.entry as rival, a.error - b.error as lead, a.entrants
    from placed as a
    join placed as b on a.contest = b.contest and b.place < a.place and b.place <= 12
),

influential as not materialized (from query_table(entry_influences)),

signed as (
    select m.entry, rival, unit, stratum, cluster, influence
    from matches as m join influential as o on o.entry = m.entry
    union all
    select m.entry, rival, unit, stratum, cluster, -influence
    from matches as m join influential as o on o.entry = m.rival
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
            n >= fewest and lead > 1e-12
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
