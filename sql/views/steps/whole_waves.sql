-- One row per model: how many of the first waves its figures rest on. A wave is asked in the order
-- of its personas, so a part of one is no fair sample. A failed trial does not hold its wave back,
-- nor does one that is being asked again. A baseline goes as far as the furthest model.
-- With `precision`, a round counts once its units have their chances.
--
-- units: The number of units in those waves.
-- trials: The number of their trials.
-- Shared: yes
-- Stored in: whole_waves
create macro whole_waves(run_number) as table
with wave_sizes as materialized (
    select wave, count(*) as units, sum(trials) as trials
    from store.waves
    where run = run_number
    group by wave
),

run_models as (
    select model, baseline is not null as baseline from store.models where run = run_number
),

ended as (
    select model, wave, count(distinct trial) as ended_trials
    from store.answers
    join store.waves using (run, unit)
    where run = run_number and model in (select model from run_models where not baseline)
    group by model, wave
),

reached as (
    select
        model,
        coalesce(min(wave) filter (coalesce(ended_trials, 0) < trials) - 1, max(wave)) as waves
    from run_models
    cross join wave_sizes
    left join ended using (model, wave)
    where not baseline
    group by model
    union all
    select model, waves from store.whole_waves where run = run_number
),

counted as (
    select
        run_models.model,
        least(max(waves), (select counted_waves from store.rounds where run = run_number)) as waves
    from run_models
    join reached on baseline or reached.model = run_models.model
    group by run_models.model
)

select
    model, waves,
    cast(coalesce(sum(units), 0) as integer) as units,
    cast(coalesce(sum(trials), 0) as bigint) as trials
from counted
left join wave_sizes on wave <= waves
group by model, waves;
