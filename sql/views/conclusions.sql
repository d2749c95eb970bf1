-- One row per model, condition, question and conclusion: whether it holds across the variants.
--
-- claim: `leader` (which option is ahead), an aspect of `scorecard`, `score` (of images), or
--     `comparison` (whether it is ahead of another model or level, on the headline metric).
-- metric: The figure that it rests on, as in `variants`.
-- option: The option that leads, or whose share is missed most.
-- kind: For a comparison, as in `comparisons`. For an effect, the treatment.
-- other: Likewise; for an effect, the level.
-- across_variants: `holds` if every variant gives this conclusion, or they hardly differ. `flips` if
--     they surely differ, and enough to change it. Otherwise `unclear`.
-- under: The number of variants that give the conclusion that their mean does.
-- variants: The number of variants.
-- value: The mean of the figure; for a comparison, of the difference.
-- lowest: The lowest figure of any variant.
-- highest: The highest.
-- factor: The factor that explains most of it, if one explains 40% or more.
create view conclusions as
with figures as (from settled('store.conclusions'))
from with_levels('figures');
