-- One row per model's series, subgroup and option that a table of published results gives: the
-- model's share beside people's. Each subgroup is one unit, asked as a persona.
--
-- base: The number of people behind `truth`.
-- draws: The number of written replies behind `predicted`. Null where it was stated or read.
-- predicted_noise, truth_noise: Their sampling variances.
-- Shared: yes
-- Only if: truth = 'shares'
create macro published_cells(run_number) as table
with people as (
    select hash(unit) as unit, variable, option, share as truth, base
    from store.published
    where run = run_number
),

written as (
    select series, unit, count(*) as draws
    from outcomes(run_number)
    where status = 'ok' and probabilities is null
    group by series, unit
)

select
    series, model, condition, question, subgroup, group_by, group_value, option, label, ordered,
    s.choices, predicted, truth, base, draws,
    coalesce(predicted * (1 - predicted) / nullif(draws - 1, 0), 0) as predicted_noise,
    truth * (1 - truth) / greatest(base - 1, 1) as truth_noise
from predictions(run_number)
join series(run_number) as s using (series)
join people using (unit, variable, option)
join memberships(run_number) using (unit)
join subgroups(run_number) using (subgroup)
join option_labels(run_number) using (variable, option)
left join written using (series, unit)
where series > 0 and suffix = '';
