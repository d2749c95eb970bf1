-- One row per run and model that is asked: how many units its stored figures rest on.
create view settled_units as
select run, model, position, units
from store.whole_waves
join store.models using (run, model)
where baseline is null;
