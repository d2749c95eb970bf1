-- One row per model, condition, question and variable: Cramér's V between the two in the model's
-- answers, beside people's on the same units (the pattern correspondence of Argyle et al., 2023).
-- Each unit counts once, unweighted, with its first usable answer or a seeded draw from its
-- probabilities. Numbers are cut at people's deciles. There is no interval.
--
-- variable: A variable of the persona, or another question within 20 places of this one.
-- in_persona: Whether the model was shown the variable. If so, its answer is set against the
--     person's own value, and otherwise against its answer to that other question.
-- predicted: Cramér's V with the model's answer, uncorrected. Null if either side is constant.
-- truth: The same with people's answers.
-- difference: `predicted` less `truth`. Above 0, the model ties the two more closely than people.
create view patterns as
with figures as (select *, is_small(n) as small from settled('store.patterns'))
from with_levels('figures');
