-- One row, which says whether the run's results rest on only some of its trials.
--
-- Stored in: settlements
create macro settlement_of(run_number) as table
select coalesce(bool_or(done < planned), true) as provisional
from progress
where run = run_number;
