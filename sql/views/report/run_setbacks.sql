-- One row per run and baseline that could not be computed, and one with no baseline if the figures
-- could not be.
create view run_setbacks as
select run, baseline, cause from store.setbacks;
