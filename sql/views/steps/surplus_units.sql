-- One row per unit that a comparison of two runs leaves out, so that the first run's weights fit the
-- units that they share. Under `precision` a run holds more of the small subgroups, and so does what
-- it shares with another. Units are dropped by lot, until each has the same chance of being compared
-- once the first run has asked it. There are no rows unless one of two runs has a precision.
create macro surplus_units(run_number, other_run) as table
with compared_runs as (
    select
        run,
        regexp_extract(prepared, '"seed":(-?\d+)', 1) as seed,
        (select count(*) from store.waves as w where w.run = r.run)
        / (select count(*) from store.units as u where u.run = r.run) as sampled
    from store.runs as r
    where run_number <> other_run and run in (run_number, other_run)
        and exists (from store.chances where run in (run_number, other_run))
),

unit_chances as (
    select run, unit, seed, coalesce(nullif(sampled, 0), 1) * coalesce(chance, 1) as chance
    from weighted_units()
    join compared_runs using (run)
    left join store.chances using (run, unit)
    where weight > 0
),

shared as (
    -- One seed gives both runs the same lots, so that the one sample holds the other.
    select
        unit,
        case when a.seed = b.seed then least(b.chance / a.chance, 1) else b.chance end as in_other
    from (from unit_chances where run = run_number) as a
    join (from unit_chances where run = other_run) as b using (unit)
)

select hash(unit) as unit
from shared
qualify md5_number_lower(shared.unit) / pow(2, 64) > min(in_other) over () / in_other;
