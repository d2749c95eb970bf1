-- One row per model, condition and pair of questions that are numbers, ordered or have two
-- options. It shows whether the model's answers go together as people's do.
--
-- a: One question.
-- b: The other, which comes later in the alphabet.
-- predicted: Pearson's correlation between the model's answers. Null if one never varies.
-- truth: Pearson's correlation between people's answers, for the same units.
-- difference: `predicted` less `truth`. The interval is for this.
create view correlations as
with figures as (select *, is_small(n) as small from settled('store.correlations'))
from with_levels('figures');
