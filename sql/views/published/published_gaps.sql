-- One row per row of published_cells() that can be judged, beside its grouping as a whole: the
-- mean of that grouping's subgroups, by their bases. Those are separate people, so their noise adds.
--
-- part: The subgroup's part of its grouping.
-- peers: The number of subgroups in the grouping.
-- Shared: yes
-- Only if: truth = 'shares'
create macro published_gaps(run_number) as table
with parted as (
    select
        *,
        sum(base) over own as total,
        base / sum(base) over own as part,
        count(*) over own as peers
    from published_cells(run_number)
    where subgroup = 0 or not is_small(base)
    window own as (partition by series, group_by, option)
),

wholes as (
    select
        *,
        sum(part * predicted) over own as whole_predicted,
        sum(part * truth) over own as whole_truth,
        sum(part ^ 2 * predicted_noise) over own as whole_predicted_noise,
        sum(part ^ 2 * truth_noise) over own as whole_truth_noise
    from parted
    window own as (partition by series, group_by, option)
)

select
    *,
    predicted - whole_predicted as predicted_gap,
    truth - whole_truth as truth_gap,
    (1 - 2 * part) * predicted_noise + whole_predicted_noise as predicted_gap_noise,
    (1 - 2 * part) * truth_noise + whole_truth_noise as truth_gap_noise
from wholes;
