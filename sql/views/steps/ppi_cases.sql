-- One row per series, subgroup, option and unit of a study with a labelled subsample: the model's
-- prediction f, if it gave one, and the person's answer y, if it is known. A number has option 0.
create macro ppi_cases(run_number) as table
with asked as (
    select distinct series, unit, choices, truth, true_value
    from outcomes(run_number)
    semi join (from series(run_number) where suffix = '') using (series)
    semi join (from memberships(run_number) where labelled is not null) using (unit)
),

asked_options as (
    select *, unnest(coalesce(range(1, choices + 1), [0])) as option from asked
)

select
    series, subgroup, option, weight, stratum, cluster, labelled,
    predicted as f,
    case when labelled then coalesce(cast(truth = option as double), true_value) end as y
from asked_options
left join predictions(run_number) using (series, unit, option)
join memberships(run_number) using (unit);
