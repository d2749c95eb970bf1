-- One row per judged series or entry, and aspect, with what `bound` needs. A question's `shares`
-- have a row for each option, as the largest miss counts; so have those of an only question.
--
-- tests: The number of options that could have had the largest miss.
-- Shared: yes
create macro aspect_figures(run_number) as table
with counted as (
    select *, count(*) over (partition by entry, aspect) as questions from entries(run_number)
),

estimates as (
    select
        series, aspect, form, questions, estimate, noise, predicted, reference,
        wording_se, wording_n
    from counted
    union all
    select
        entry, aspect, form, questions, sum(share * estimate), sum(share * noise),
        avg(predicted), avg(reference), sum(share * wording_se), max(wording_n)
    from counted
    group by entry, aspect, form, questions
),

influences as not materialized (
    select series, aspect, stratum, cluster, influence
    from aspect_influences(run_number)
    join (from memberships(run_number) where subgroup = 0) using (unit)
    union all
    select entry, aspect, stratum, cluster, influence from pooled_influences(run_number)
),

errors as (
    select series, aspect, se, df, n from variances('influences', run_number)
    union all
    select series, aspect, wording_se, wording_n - 1, wording_n
    from estimates
    where aspect = 'wording'
),

-- Squared misses are about a multiple of chi-squared (Satterthwaite). `along` is that multiple:
-- the noise in the direction of the misses that were seen.
measured as materialized (
    select *, least(se ^ 2 / greatest(4 * estimate, 1e-18), greatest(noise, 0)) as along
    from estimates
    join errors using (series, aspect)
),

whole as (
    select
        series, aspect, form, questions, predicted, reference, df, n, 1 as tests,
        greatest(noise, 0) - along as slack,
        case form when 'squares' then sqrt(estimate) else estimate end as centre,
        case form
            when 'plain' then estimate
            else sqrt(greatest(estimate - coalesce(noise, 0), 0))
        end as value,
        case when df > 0 then
            case form
                when 'squares'
                    then sqrt(along * (1 - slack / (2 * greatest(estimate, noise, 1e-18))))
                else se
            end
        end as sigma,
        estimate - noise as net
    from measured
    where aspect <> 'shares' or (series < 0 and questions > 1)
),

by_option as (
    select
        target as series, 'shares' as aspect, 'plain' as form, questions, df, m.n, label, m.option,
        m.predicted * scale as predicted,
        truth * scale as reference,
        case when choices > 2 then choices else 1 end as tests,
        abs(miss) as centre,
        abs(miss) as value,
        -- A few people who all differ alike show no variance, and prove little.
        sqrt(miss_noise + 2 / m.n ^ 2) as sigma
    from misses(run_number) as m
    join (select series, entry, questions from counted where aspect = 'shares') using (series),
        unnest(case when questions = 1 then [series, entry] else [series] end) as targets (target)
    where subgroup = 0 and in_shares
)

from whole
union all by name
from by_option;
