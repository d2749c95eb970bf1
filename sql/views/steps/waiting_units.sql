-- One row per model and unit that lies past the model's whole waves, as the last settling found them.
create macro waiting_units(run_number) as table
select model, unit
from store.whole_waves as whole
join store.waves as w using (run)
where run = run_number and w.wave > whole.waves;
