-- The rows of `failures` for a table of published results. Everyone is a prompt of its own there,
-- if it is given at all, so a subgroup is set against the mean of the subgroups. The question `all`
-- is flagged by a test over questions. Flags are at 5% for all of a kind together (Bonferroni).
--
-- Stored in: failures
-- Only if: truth = 'shares'
create macro published_failures(run_number) as table
with errors as (
    select
        model, condition, question, group_by, group_value, base,
        sum(brier_factor(choices) * (predicted - truth) ^ 2) as squares,
        sum(brier_factor(choices) * (predicted_noise + truth_noise)) as noise,
        not is_small(base) as ranked
    from published_cells(run_number)
    where subgroup > 0
    group by all
),

beside_peers as materialized (
    select
        *,
        squares - noise as excess_mse,
        avg(squares - noise) filter (ranked) over peers as overall_excess_mse,
        sqrt(squares) - avg(sqrt(squares)) filter (ranked) over peers as surplus,
        -- Subgroups may overlap, so their mean is granted no more precision than one of them.
        sqrt(noise + avg(noise) filter (ranked) over peers + 2 / base ^ 2) as se
    from errors
    window peers as (partition by model, condition, question)
),

means_by_subgroup as materialized (
    select
        model, condition, group_by, group_value,
        avg(excess_mse) as excess_mse,
        avg(overall_excess_mse) as overall_excess_mse,
        avg(base) as base,
        count(*) as questions,
        any_value(surplus) as only_surplus,
        any_value(se) as only_se
    from beside_peers
    where ranked
    group by all
),

question_influences as (
    select
        model, condition, group_by, group_value,
        0 as stratum,
        null as cluster,
        (q.excess_mse - q.overall_excess_mse - m.excess_mse + m.overall_excess_mse) / questions
            as influence
    from beside_peers as q
    join means_by_subgroup as m using (model, condition, group_by, group_value)
    where ranked
),

stacked as (
    select * exclude (squares, noise), 1e9 as df from beside_peers
    union all by name
    select
        model, condition, 'all' as question, group_by, group_value, excess_mse, overall_excess_mse,
        base,
        true as ranked,
        -- One question gives no variance between questions, and keeps its own test.
        if(questions > 1, excess_mse - overall_excess_mse, only_surplus) as surplus,
        if(questions > 1, v.se, only_se) as se,
        if(questions > 1, v.df, 1e9) as df
    from means_by_subgroup
    join variances('question_influences', run_number) as v
        using (model, condition, group_by, group_value)
),

counted as (
    select *, greatest(count(*) filter (ranked) over (partition by question = 'all'), 1) as tests
    from stacked
),

normal_reaches as (select *, normal_quantile(0.025 / tests) as z from counted)

select
    model, condition, question, group_by, group_value, excess_mse, overall_excess_mse,
    case when ranked then rank() over (
        partition by model, condition, question, ranked order by excess_mse desc
    ) end as rank,
    ranked and excess_mse > 0 and surplus > t_quantile(z, df) * se + 1e-9 as flagged,
    cast(round(base) as integer) as n
from normal_reaches
order by model, condition, question, rank, group_by, group_value;
