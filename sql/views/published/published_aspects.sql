-- One row per model's series and aspect but `shares`, for a table of published results.
--
-- estimate: The mean squared miss, net of noise. For `spread`, the model's variety over people's.
-- sigma: Its standard error, by the delta method on each subgroup's multinomial counts. Groupings
--     share their people in ways that a table does not tell, so their errors add as if in step.
-- predicted, reference: As in aspect_estimates().
-- Shared: yes
-- Only if: truth = 'shares'
create macro published_aspects(run_number) as table
with judged_cells as materialized (
    select
        *,
        sum(option * predicted) over own as predicted_mean,
        sum(option * truth) over own as truth_mean,
        count(*) filter (option = 1 and subgroup > 0) over whole as subgroups,
        count(*) filter (option = 1 and peers > 1) over whole as with_gaps
    from published_gaps(run_number)
    window own as (partition by series, subgroup), whole as (partition by series)
),

within as materialized (
    select
        *,
        1 / greatest(subgroups, 1) as share,
        -- Summed over the options, each share times this is the variety: for a scale its variance,
        -- and otherwise 1 less the sum of squared shares.
        if(ordered, ((option - predicted_mean) / (choices - 1)) ^ 2, 1 - predicted) as predicted_far,
        if(ordered, ((option - truth_mean) / (choices - 1)) ^ 2, 1 - truth) as truth_far
    from judged_cells
    where subgroup > 0 or subgroups = 0
),

varieties as materialized (
    select
        series,
        -- The ratio is of standard deviations for a scale.
        if(ordered, 0.5, 1) as power,
        sum(share * predicted * predicted_far * coalesce(draws / nullif(draws - 1, 0), 1))
            as predicted_variety,
        sum(share * truth * truth_far * base / greatest(base - 1, 1)) as truth_variety
    from within
    group by series, ordered
    having truth_variety > 1e-9
),

gap_terms as materialized (
    select *, predicted_gap - truth_gap as miss from judged_cells where peers > 1
),

-- How far each aspect moves with one share of people's, and with one of the model's.
slopes as (
    select
        series, 'overall' as aspect, group_by, subgroup, predicted, truth, base, draws,
        2 * share * brier_factor(choices) * (predicted - truth) as on_truth,
        on_truth as on_predicted
    from within
    union all
    select
        series, 'gaps', group_by, subgroup, predicted, truth, base, draws,
        (miss - part * sum(miss) over (partition by series, group_by, option)) / with_gaps
            as on_truth,
        on_truth as on_predicted
    from gap_terms
    union all
    -- Below a ratio of 1 these are the slopes at 1, as in share_influences().
    select
        series, 'spread', group_by, subgroup, predicted, truth, base, draws,
        share * if(ordered, 0.5, 2) * truth_far / truth_variety
            * greatest(predicted_variety / truth_variety, 1) ^ power,
        share * if(ordered, 0.5, 2) * predicted_far / truth_variety
    from within
    join varieties using (series)
),

by_subgroup as (
    select
        series, aspect, group_by, base,
        abs(sum(truth * on_truth ^ 2) - sum(truth * on_truth) ^ 2) / greatest(base - 1, 1)
        + coalesce(
            abs(sum(predicted * on_predicted ^ 2) - sum(predicted * on_predicted) ^ 2)
            / nullif(draws - 1, 0), 0
        ) as variance
    from slopes
    group by series, aspect, group_by, subgroup, base, draws
),

errors as (
    select series, aspect, sum(sigma) as sigma, max(people) as people
    from (
        select series, aspect, sqrt(sum(variance)) as sigma, sum(base) as people
        from by_subgroup
        group by series, aspect, group_by
    )
    group by series, aspect
),

estimates as (
    select
        series, 'overall' as aspect,
        sum(share * brier_factor(choices) * ((predicted - truth) ^ 2 - predicted_noise - truth_noise))
            as estimate
    from within
    group by series
    union all by name
    select
        series, 'gaps' as aspect,
        sum((miss ^ 2 - predicted_gap_noise - truth_gap_noise) / with_gaps) / 2 as estimate,
        sum((predicted_gap ^ 2 - predicted_gap_noise) / with_gaps) / 2 as predicted,
        sum((truth_gap ^ 2 - truth_gap_noise) / with_gaps) / 2 as reference
    from gap_terms
    group by series
    union all by name
    select
        series, 'spread' as aspect,
        predicted_variety ^ power as predicted,
        truth_variety ^ power as reference,
        (predicted_variety / truth_variety) ^ power as estimate
    from varieties
)

select *, cast(round(people) as integer) as n from estimates join errors using (series, aspect);
