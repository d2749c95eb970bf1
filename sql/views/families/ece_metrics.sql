-- One row per series with probabilities and subgroup: the expected calibration error, which is the
-- gap between confidence and accuracy in each of ten bins, averaged by the bins' weights.
--
-- Stored in: metrics
-- Only if: not pooled
create macro ece_metrics(run_number) as table
with bins as (
    select
        series, subgroup, bin,
        sum(weight * (confidence - hit)) as gap,
        sum(weight) as total,
        count(*) as units
    from top_choices(run_number)
    join memberships(run_number) using (unit)
    group by all
),

figures as (
    select series, subgroup, sum(abs(gap)) / sum(total) as value, sum(units) as n
    from bins
    group by all
)

select * exclude (series, subgroup, suffix), 'ece' || suffix as metric
from named('figures', run_number);
