-- One row, which says whether the run's results rest on only some of its trials, and when
-- they were computed.
--
-- Stored in: settlements
create macro settlement_of(run_number) as table
select
    coalesce(bool_or(done < planned), true) as provisional,
    make_timestamp(epoch_us(now())) as settled_at
from progress
where run = run_number;
