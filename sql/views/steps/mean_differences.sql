-- One row per pair of series, subgroup and score: the mean difference over the units that both
-- have. The arguments name tables with the columns of like_pairs() and, twice, of scores() and
-- drawn_scores().
create macro mean_differences(pair_list, own_scores, other_scores, run_number) as table
with paired_scores as materialized (
    select
        pair as series, a.unit, a.metric,
        case when manner = 'draws' then coalesce(a.drawn_score, a.score) else a.score end as own,
        own - case when manner = 'draws' then coalesce(b.drawn_score, b.score) else b.score end
            as score,
        false as share,
        true as detailed
    from query_table(pair_list) as p
    join query_table(own_scores) as a on a.series = p.series
    join query_table(other_scores) as b
        on b.series = p.other_series and b.unit = a.unit and b.metric = a.metric
    -- The noise floor is the data's own, and a baseline always answers.
    where a.metric <> 'noise_floor' and (
        kind <> 'baseline' or a.metric not in ('answer_rate', 'off_target_rate', 'refusal_rate')
    )
        -- Repeats of a top answer are no estimate of probabilities.
        and not (a.metric = 'brier' and manner is not distinct from 'top')
),

own_means as (
    select series, subgroup, metric, sum(weight * own) / sum(weight) as own
    from paired_scores
    join memberships(run_number) using (unit)
    group by series, subgroup, metric
)

select
    series as pair, subgroup, metric,
    own as value,
    own - d.value as other_value,
    d.value as difference,
    se, low, high, n
from means('paired_scores', run_number) as d
join own_means using (series, subgroup, metric);
