-- The rows of `forecasts` for one run.
--
-- Stored in: forecasts
-- Only if: has_new
create macro forecasts_of(run_number) as table
with run_cases as materialized (from forecast_cases(run_number))

from conformal_forecasts('run_cases');
