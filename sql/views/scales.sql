-- One row per model, condition and scale: how consistent the model's answers to its items are,
-- beside people's. The scale's score is also a question in `metrics` and `scorecard`.
--
-- scale: The scale's name.
-- items: How many items it has.
-- alpha: Cronbach's alpha of the model's answers. Null if its scores never vary.
-- people_alpha: The same for people's answers, on the same units.
-- difference: `alpha` less `people_alpha`. The interval is for this.
-- r: Pearson's correlation between a person's score and the model's score for them.
-- sd_ratio: The standard deviation of the model's scores over that of people's.
create view scales as
with figures as (select *, is_small(n) as small from settled('store.scales'))
from with_levels('figures');
