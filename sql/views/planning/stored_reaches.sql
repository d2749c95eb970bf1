-- One row per subgroup of a run with `precision`, as the stopping rule left it.
create macro stored_reaches(run_number) as table
select * exclude (run) from store.reaches where run = run_number order by position;
