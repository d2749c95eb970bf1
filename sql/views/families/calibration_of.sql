-- The rows of `calibration` for one run.
--
-- Stored in: calibration
-- Only if: not pooled
create macro calibration_of(run_number) as table
with hits as not materialized (
    select series, unit, bin as metric, hit as score, true as share, false as detailed
    from top_choices(run_number)
),

confidences as (
    select series, bin, sum(weight * confidence) / sum(weight) as confidence
    from top_choices(run_number)
    join memberships(run_number) using (unit)
    where subgroup = 0
    group by all
)

select model, condition, question, bin, confidence, value as accuracy, low, high, n
from means('hits', run_number) as m
join confidences as c on c.series = m.series and bin = metric
join series(run_number) as s on s.series = m.series
where suffix = ''
order by m.series, bin;
