-- One row per model, condition, question and option, where some replies gave no answer: how
-- low and how high the model's share could be, whatever those replies meant. Replies that
-- `corrections` marks as stating no answer are left out.
--
-- option: The option.
-- position: The option's place in the study's order, from 1.
-- unread: The weighted share of the replies from which no answer was read.
-- lowest: The model's share if none of those meant this option.
-- highest: The model's share if all of them did.
-- truth: People's weighted share, among the same units.
-- decisive: Whether the unread replies outweigh sampling error, and could decide if the model's
--     share is like people's.
create view unread_bounds as
with figures as (from settled('store.unread_bounds'))
from with_levels('figures');
