-- The rows of `unread_bounds` for one run. These are worst-case bounds (Manski's): they assume
-- nothing about which replies go unread. A unit's weight is split evenly among its replies.
--
-- Stored in: unread_bounds
-- Only if: not pooled
create macro unread_bounds_of(run_number) as table
with affected as (
    from series(run_number)
    where suffix = '' and options is not null
        and series in (select series from outcomes(run_number) where status <> 'ok')
),

dismissed as (
    select series, trial
    from counted_answers(run_number)
    join affected using (model, condition, question)
    where read_by = 'correction' and status <> 'ok'
),

replies as (
    select
        series, unit, status, answer, truth, probabilities, choices,
        weight / count(*) over (partition by series, unit) as weight
    from outcomes(run_number)
    semi join affected using (series)
    anti join dismissed using (series, trial)
    join memberships(run_number) using (unit)
    where truth is not null and subgroup = 0
),

totals as (
    select
        series,
        sum(weight) as total,
        sum(weight) filter (status <> 'ok') / sum(weight) as unread,
        count(distinct unit) as n
    from replies
    group by series
),

by_option as (
    select
        series,
        position,
        sum(weight * coalesce(probabilities[position], cast(answer = position as double), 0))
            as chosen,
        sum(weight * cast(truth = position as double)) as true_weight
    from (select *, unnest(range(1, choices + 1)) as position from replies)
    group by series, position
),

bounded as (
    select
        series, model, condition, question, position,
        options[position] as option,
        unread,
        chosen / total as lowest,
        chosen / total + unread as highest,
        true_weight / total as truth,
        n
    from by_option
    join totals using (series)
    join affected using (series)
    where unread > 0
),

-- Half the width of the interval for people's share, under the survey's design.
margins as (
    select model, condition, question, position, (truth_high - truth_low) / 2 as margin
    from store.distributions
    where run = run_number and group_by = 'all'
)

select
    b.* exclude (series),
    -- However small the sample, a doubt of more than five points is worth knowing.
    unread > least(0.05, max(margin) over (partition by series))
        and truth between lowest - coalesce(margin, 0) and highest + coalesce(margin, 0) as decisive
from bounded as b
left join margins using (model, condition, question, position)
order by series, position;
