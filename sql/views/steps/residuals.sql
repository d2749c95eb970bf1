-- One row per baseline's series of a number, and unit. Such a baseline has no probabilities, so a
-- draw from it is its prediction plus the residual of a unit taken at random. For the mean and the
-- median, that is a random person's answer. The random guess is a draw already.
--
-- residual: The true number less the prediction.
-- shift: The mean of the series' residuals.
-- scatter: Their variance.
-- distance: The mean distance from this residual to them all, which is a draw's absolute error.
-- Shared: yes
create macro residuals(run_number) as table
with point_predictors as (
    select series
    from series(run_number) as s
    join store.models as m on m.run = run_number and m.model = s.model
    where m.baseline <> 'random' and choices is null and truth_of(run_number) = 'answer'
),

misses as (
    select
        series, unit, observed,
        observed - predicted as residual,
        weight / sum(weight) over (partition by series) as part
    from predictions(run_number)
    semi join point_predictors using (series)
    join memberships(run_number) using (unit)
    where observed is not null and subgroup = 0
),

centred as (select *, sum(part * residual) over (partition by series) as shift from misses)

select
    series, unit, observed, residual, shift,
    sum(part * (residual - shift) ^ 2) over (partition by series) as scatter,
    residual * (2 * sum(part) over rising - 1) + shift - 2 * sum(part * residual) over rising
        as distance
from centred
window rising as (partition by series order by residual, unit rows unbounded preceding);
