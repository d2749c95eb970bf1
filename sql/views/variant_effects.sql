-- One row per variant and headline row of `effects` on everyone: the model's effect under that
-- wording.
--
-- variant: The variant's number, as in `variants`.
-- option: As in `effects`.
-- treatment: Likewise.
-- level: Likewise.
-- reference: Likewise.
-- predicted: The model's effect, among the units that were asked in this variant.
create view variant_effects as
with figures as (from settled('store.variant_effects'))
from with_levels('figures');
