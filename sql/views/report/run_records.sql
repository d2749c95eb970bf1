-- One row per run: what its verdict and its methods need beyond `runs`.
create view run_records as
select run, identity, shortcut_threshold, tolerance, prepared from store.runs;
