-- One row: the place of the run's last answer, as `latest_answers` counts.
create macro last_answer(run_number) as table
select coalesce(max(rowid), 0) as place from store.answers where run = run_number;
