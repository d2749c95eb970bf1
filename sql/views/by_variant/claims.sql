-- One row per conclusion that a verdict may draw, and variant, with the figure that it rests on.
--
-- cuts: The values at which the conclusion changes.
-- step: The least range of the figure that is worth calling a change.
-- Only if: variants > 1
create macro claims(run_number) as table
with own as (
    select
        series, metric, option, variant, f.value, s.value as mean, noise, between_df, df, s.n,
        tolerance, span, choices
    from (select series, metric, option, variant, value from variant_figures(run_number)) as f
    join wording_spreads(run_number) as s using (series, metric, option)
    join judged(run_number) using (series)
    -- No verdict rests on a new question.
    semi join misses(run_number) using (series)
    join store.runs on run = run_number
    where variant > 0
),

largest_misses as (
    select series, option, truth * scale as people, scale
    from misses(run_number)
    where subgroup = 0 and in_shares and truth is not null
    qualify row_number() over (
        partition by series order by round(abs(miss), 9) desc, miss desc, option
    ) = 1
),

forests as (
    select series, value as forest from wording_spreads(run_number) where metric = 'forest_skill'
),

-- The lead of the option that is ahead on the whole, over the best of the others in each variant.
leads as (
    select
        *,
        first(option) over (partition by series order by mean desc, option) as leader,
        max(value) over (
            partition by series, variant
            rows between unbounded preceding and unbounded following exclude current row
        ) as rival
    from own
    where metric = 'share'
),

rivalries as (
    select
        'comparison' as claim, s.series, d.metric, kind, other, variant, difference as value, se, n,
        tolerance * case when d.metric = 'mae' then span else 1 end as step,
        [0.0] as cuts
    from store.variant_differences as d
    join judged(run_number) as s using (model, condition, question)
    join condition_columns as c using (run, condition)
    semi join store.arms as a
        on a.run = d.run and a.arm = c.arm and a.question = s.variable and headline = d.metric
    join store.runs using (run)
    where run = run_number and kind <> 'baseline'
),

-- An effect's conclusion is its sign, and whether it is within the tolerance of people's.
treated as (
    select
        'effects' as claim, series, 'effect' as metric, o.option, treatment as kind, level as other,
        variant, v.predicted as value, v.se, v.n,
        tolerance * e.span as step,
        [0, people - step, people + step] as cuts
    from store.variant_effects as v
    join (from store.effects where group_by = 'all') as e
        using (run, model, condition, question, option, treatment, level, reference)
    join (select series, model, condition, question, variable from judged(run_number)) as s
        using (model, condition, question)
    left join option_labels(run_number) as o on o.variable = s.variable and o.label = v.option
    join store.runs using (run)
    where run = run_number and people is not null
),

-- These have no joint error, and count as independent. Under `crossed` that overstates their noise.
contrasted as (
    select
        * exclude (se, n),
        avg(se ^ 2 * n / greatest(n - 1, 1)) over own as noise,
        noise_freedom(count(*) over own, sum(se ^ 2) over own, sum(se ^ 4) over own) as between_df,
        sum(n - 1) over own as df,
        cast(sum(n) over own as integer) as n
    from (from rivalries union all by name from treated)
    window own as (partition by series, claim, option, kind, other)
)

select
    'leader' as claim, series, metric, option, variant, value - rival as value, value as shown,
    4 * noise as noise, between_df, df, n, [0.0] as cuts, 2 * tolerance as step
from leads
where option = leader and truth_of(run_number) = 'answer'
union all by name
select
    'shares' as claim, own.*, tolerance * scale as step, [people - step, people + step] as cuts
from own
join largest_misses using (series, option)
where metric in ('share', 'mean')
union all by name
select 'gaps' as claim, *, [-0.25, 0.8, 1.25] as cuts, 0.45 as step from own where metric = 'gap_slope'
union all by name
select 'spread' as claim, *, [0.8, 1.25] as cuts, 0.2 as step from own where metric = 'spread'
union all by name
select 'individuals' as claim, own.*, [0, forest - tolerance] as cuts, 2 * tolerance as step
from own
join forests using (series)
where metric = 'skill'
union all by name
-- A label's score has no threshold: it holds if it stays within the tolerance of its mean.
select
    'score' as claim, *, tolerance * if(metric = 'mae', span, 1) as step,
    [mean - step, mean + step] as cuts
from own
where metric in ('accuracy', 'mae') and truth_of(run_number) = 'label'
union all by name
from contrasted;
