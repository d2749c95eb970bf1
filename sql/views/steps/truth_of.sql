-- What is known of a run's units: an `answer`, a `label` or a `mean`.
create macro truth_of(run_number) as (select truth from store.runs where run = run_number);
