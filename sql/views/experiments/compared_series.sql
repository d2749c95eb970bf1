-- One row per model, condition and question of an experiment or a regression. Baselines have none:
-- the yardstick for an effect is "no effect".
--
-- crossed: Whether the model answered under conditions that the units did not see. A recorded model
--     has not, even beside one that is asked.
-- Shared: yes
-- Only if: run in (select run from store.treatments union all select run from store.formulas)
create macro compared_series(run_number) as table
with asked as (
    select model, condition, question, bool_or(not seen) as crossed
    from counted_answers(run_number, unseen := true)
    semi join (from store.models where run = run_number and baseline is null) using (model)
    where status not in ('failed', 'missing')
    group by all
)

select
    cast(row_number() over (order by model, condition, v.position) as integer) as series,
    asked.*,
    len(options) as choices,
    ordered
from asked
join store.variables as v on run = run_number and variable = question;
