-- One row per subgroup of a run with `precision`, everyone included: how far it has been asked.
--
-- state: `open` while more of it is asked; `precise` once it is known well enough; `exhausted` if
--     all of it was asked and that was not enough; `unread` if too few of some model's replies to
--     some question are usable, and all else is known well enough.
-- half_width: Of its widest interval when the last round ended, widened where it may be narrow by
--     luck. Null if there was none.
-- target: The study's `precision`.
-- asked: Its units in the rounds so far, the present one included.
-- available: Its units that could be asked.
-- round: The last round for which it was open, from 1.
-- position: The subgroup's place in the study's order, from 0.
create view stopping as
select
    run, study, group_by, group_value, state, half_width, target, asked, available,
    reaches.round, position
from store.reaches
join store.rounds using (run)
join store.runs using (run)
order by run, position;
