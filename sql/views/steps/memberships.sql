-- One row per unit and subgroup that it belongs to, with its place in the survey's design.
-- Units go by the hash of their id in all steps, as numbers join faster than text.
--
-- cluster: Null where the unit is alone in its cluster.
-- Shared: yes
create macro memberships(run_number) as table
with sampled as (
    select
        unit, weight, stratum, labelled,
        case when count(*) over (partition by cluster) > 1 then cluster end as cluster
    from weighted_units()
    where run = run_number and weight > 0
)

select hash(unit) as unit, subgroup, weight, stratum, cluster, labelled
from store.members
join sampled using (unit)
join subgroups(run_number) using (group_by, group_value)
where run = run_number;
