-- One row per series of compared_series(), regression and unit: all that a fit needs. The outcome
-- is a number, the position on a scale, or whether the second of two options was chosen.
--
-- Only if: run in (select run from store.formulas)
create macro regression_cases(run_number) as table
select series, position, person, weight, stratum, cluster, labelled, y, f, x
from compared_cases(run_number) as c
join compared_series(run_number) using (series)
join (from store.formulas where run = run_number) using (question)
join (
    select position, hash(unit) as unit, person, x from store.regressors where run = run_number
) using (position, unit)
join memberships(run_number) using (unit)
where seen and subgroup = 0 and option = case when choices = 2 then 2 else 0 end;
