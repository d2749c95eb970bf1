-- One row per variable.
--
-- span: The width of its range: for options the steps from the first to the last, and for a number
--     its `range`. With none, that of people's answers stands in.
create macro spans(run_number) as table
with seen as (
    select variable, max(value) - min(value) as width
    from store.truths
    where run = run_number and value is not null
    group by variable
)

select
    variable,
    coalesce(len(options) - 1, nullif(highest - lowest, 0), nullif(width, 0), 1) as span
from store.variables
left join seen using (variable)
where run = run_number;
