-- The rows of `coefficients` for one series and regression. `fits` and `influences` name the tables
-- that `sql/regression.py` makes of regression_cases(), in the form that both_sides() takes.
--
-- Stored in: coefficients
-- Fitted: yes
-- Only if: run in (select run from store.formulas)
create macro coefficients_of(run_number, fits, influences) as table
select
    s.model, condition, s.question, formula, family,
    terms[estimate] as term,
    b.* exclude (estimate),
    exposing,
    estimate as position
from both_sides(fits, influences, run_number) as b
join (select estimate, series, formula_position, exposing from query_table(fits)) using (estimate)
join compared_series(run_number) as s using (series)
join store.formulas as f on f.run = run_number and f.position = formula_position
order by estimate;
