-- The rows of `scorecard` for a table of published results. A question's intervals come from its
-- counts. Those of the question `all` are over questions, which are then its `n` and its `needed`.
--
-- Stored in: scorecard
-- Only if: truth = 'shares'
create macro published_scorecard(run_number) as table
-- Where the table lacks everyone, its largest grouping stands in.
with everyone as materialized (
    select
        series, option, label, choices,
        whole_predicted as predicted,
        whole_truth as reference,
        whole_predicted_noise + whole_truth_noise as noise,
        cast(round(total) as integer) as n
    from published_gaps(run_number)
    qualify row_number() over (
        partition by series, option order by subgroup > 0, total desc, subgroup
    ) = 1
),

entered as materialized (
    select
        series, model, condition, question,
        -cast(dense_rank() over (order by model, condition) as integer) as entry
    from series(run_number)
    semi join everyone using (series)
),

by_question as materialized (
    select
        *,
        count(*) over own as questions,
        -- Weighed by people's variety, the pooled spread is a ratio of sums.
        if(aspect = 'spread', reference / sum(reference) over own, 1 / count(*) over own) as share
    from (
        from published_aspects(run_number)
        union all by name
        select
            series, 'shares' as aspect, max(n) as n,
            sum((predicted - reference) ^ 2 - noise) / 2 as estimate
        from everyone
        group by series
    )
    join entered using (series)
    window own as (partition by entry, aspect)
),

pooled as materialized (
    select
        entry, aspect, questions,
        sum(share * estimate) as mean,
        avg(predicted) as predicted,
        avg(reference) as reference,
        cast(least(sum(n), 1e9) as integer) as people
    from by_question
    group by all
),

question_influences as materialized (
    select
        entry, aspect, question as unit, 0 as stratum, null as cluster,
        share * (estimate - mean) as influence
    from by_question
    join (select entry, aspect, mean from pooled) using (entry, aspect)
),

unnamed_influences as (select * exclude (unit) from question_influences),

-- An only question gives no variance between questions, and its own figures stand for `all`.
own_figures as (
    select *, unnest(if(questions = 1, [series, entry], [series])) as target from by_question
),

whole as (
    select target as series, aspect, questions, predicted, reference, estimate, sigma, n, n - 1 as df
    from own_figures
    where aspect <> 'shares'
    union all
    select entry, aspect, questions, predicted, reference, mean, se, people, df
    from pooled
    join variances('unnamed_influences', run_number) using (entry, aspect)
    where questions > 1
),

published_figures as (
    select
        * exclude (estimate),
        if(aspect = 'spread', 'plain', 'root') as form,
        estimate as centre,
        if(aspect = 'spread', estimate, sqrt(greatest(estimate, 0))) as value,
        estimate as net,
        0 as slack,
        1 as tests
    from whole
    union all by name
    select
        target as series, aspect, questions, e.predicted, e.reference, e.n, label, option,
        e.n - 1 as df,
        'plain' as form,
        abs(e.predicted - e.reference) as centre,
        abs(e.predicted - e.reference) as value,
        sqrt(noise + 2 / e.n ^ 2) as sigma,
        if(choices > 2, choices, 1) as tests
    from everyone as e
    join own_figures using (series)
    where aspect = 'shares'
),

worst_groupings as (
    select
        series as source, group_by,
        sum(predicted_gap ^ 2 - predicted_gap_noise) as own,
        sum(truth_gap ^ 2 - truth_gap_noise) as people,
        sum((predicted_gap - truth_gap) ^ 2 - predicted_gap_noise - truth_gap_noise) as apart,
        sure_gap_slope(own, people, apart, sum(truth_gap_noise)) as ratio
    from published_gaps(run_number)
    where peers > 1
    group by series, group_by, peers
    qualify row_number() over (partition by series order by apart / peers desc, group_by) = 1
),

totals as (
    select entry, hash(list(question order by question)) as contest, sum(share * estimate) as error
    from by_question
    where aspect = 'overall'
    group by entry
),

on_overall as (from question_influences where aspect = 'overall'),

targets as (
    select series, series as source, model, condition, question from entered
    union all
    select entry, case when count(*) = 1 then min(series) end, model, condition, 'all'
    from entered
    group by entry, model, condition
),

graded_figures as (
    select *, series < 0 and questions > 1 as over_questions
    from graded_aspects('published_figures', run_number)
)

select
    model, condition, question, aspect, value,
    case when low is not null then greatest(low, 0) end as low,
    high, grade,
    case
        when label is not null
            then label || case when predicted > reference then ' too high' else ' too low' end
        when aspect = 'gaps' and differs then gap_direction(predicted, reference, net)
        when aspect = 'spread' and differs then case when value < 1 then 'narrow' else 'wide' end
    end as direction,
    label as option,
    case when aspect = 'gaps' then group_by end as group_by,
    case when aspect = 'gaps' then ratio end as ratio,
    case when aspect = 'gaps' then sqrt(greatest(g.predicted, 0)) else g.predicted end as predicted,
    case when aspect = 'gaps' then sqrt(greatest(g.reference, 0)) else g.reference end as reference,
    coalesce(is_flagged, false) as flagged,
    case
        when grade = 'unclear' and over_questions
            then cast(least(ceil(greatest(g.needed * questions / g.n, questions + 1)), 1e9) as integer)
        when grade = 'unclear' then needed_units(g.needed, g.n)
    end as needed,
    case when aspect = 'overall' then rank end as rank,
    case when aspect = 'overall' then contest end as contest,
    if(over_questions, questions, g.n) as n
from graded_figures as g
join targets using (series)
left join worst_groupings using (source)
left join ranked_entries('totals', 'on_overall', 4, run_number) on entry = g.series
order by
    condition, model, g.series, list_position(['shares', 'gaps', 'spread', 'overall'], aspect);
