-- The rows of `scorecard` for one run.
--
-- Stored in: scorecard
create macro scorecard_of(run_number) as table
with measured_aspects as not materialized (from aspect_figures(run_number)),

-- The figure for all questions names what an only question names.
targets as (
    select distinct
        series, series as source, model, condition, quoted_all(question) as question
    from entries(run_number)
    union all
    select
        entry, case when count(distinct series) = 1 then min(series) end, model, condition, 'all'
    from entries(run_number)
    group by entry, model, condition
)

select
    model, condition, question, aspect, value,
    case when aspect = 'individuals' then low when low is not null then greatest(low, 0) end as low,
    high, grade,
    case
        when label is not null
            then label || case when g.predicted > reference then ' too high' else ' too low' end
        when aspect = 'gaps' and differs then gap_direction(g.predicted, reference, net)
        when aspect = 'gaps' and stands_out then own_direction
        when aspect = 'spread' and differs then case when value < 1 then 'narrow' else 'wide' end
        when aspect = 'individuals' and differs then 'weaker'
    end as direction,
    label as option,
    case aspect when 'gaps' then w.group_by when 'spread' then s.group_by end as group_by,
    case when aspect = 'gaps' then ratio end as ratio,
    case when aspect = 'gaps' then sqrt(greatest(g.predicted, 0)) else g.predicted end as predicted,
    case when aspect = 'gaps' then sqrt(greatest(reference, 0)) else reference end as reference,
    coalesce(is_flagged or (aspect = 'gaps' and stands_out), false) as flagged,
    case when grade = 'unclear' then needed_units(needed, n) end as needed,
    case when aspect = 'overall' then rank end as rank,
    case when aspect = 'overall' then contest end as contest,
    case when choices is null then span end as span,
    n, across_variants
from graded_aspects('measured_aspects', run_number) as g
join targets using (series)
left join worst_gaps(run_number) as w on w.series = source
left join spreads(run_number) as s on s.series = source
left join (select series as source, choices, span from judged(run_number)) using (source)
left join ranks(run_number) on entry = g.series
left join stabilities(run_number) using (model, condition, question, aspect)
-- A table of ratings has only the question 'all'.
where question = 'all' or not (select pooled from store.runs where run = run_number)
order by
    condition, model, g.series,
    list_position(['shares', 'gaps', 'spread', 'individuals', 'wording', 'overall'], aspect);
