-- One row per pair of a run's conditions that differ in one factor alone. A count is set against
-- the smallest, and a name against each that is listed before it.
--
-- other_level: That factor's level in `other_condition`, which is the lower.
create macro condition_pairs(run_number) as table
with placed as (
    select
        condition, factor, level, rank, counts, compared,
        list(rank) over (
            partition by condition order by position
            rows between unbounded preceding and unbounded following exclude current row
        ) as other_ranks
    from store.levels
    join store.factors using (run, factor)
    where run = run_number
)

select
    a.condition, factor, a.counts, a.compared,
    b.condition as other_condition,
    b.level as other_level
from placed as a
join placed as b using (factor)
where a.other_ranks is not distinct from b.other_ranks and b.rank < a.rank
qualify a.counts is null or b.rank = min(b.rank) over (partition by a.condition, factor);
