-- One row per model, condition, question and aspect: whether the model answers like these people.
-- The question `all` pools the others. Images have only `shares` and `overall`, and ratings only
-- `overall`. An aspect has no row where there is nothing to judge: `gaps` needs a subgroup of 30
-- units, and `individuals` the forest.
--
-- aspect: `shares`, `gaps`, `spread`, `individuals` or `overall`; and in an experiment `effects`.
-- value: The miss, net of noise, as a share of the range. For `spread`, the model's over people's;
--     for `individuals`, the model's skill less the forest's; for `effects`, the largest miss.
-- grade: `matches`, `differs` or `unclear`, by the study's `tolerance`. Null for the `overall` of
--     images.
-- direction: For `shares`, the option and `too high` or `too low`. Where they differ, `gaps` are
--     `exaggerated`, `flattened` or `misplaced`, `spread` is `narrow` or `wide`, and `individuals`
--     is `weaker`. `effects` are `right sign, too large`, `right sign, too small`, `wrong sign`,
--     `missed`, `invented` or `misplaced`; where they do not differ, `right sign` if that is sure.
-- option: For `shares`, the option with the largest miss, or `mean`.
-- group_by: For `gaps`, the grouping that is missed most. For `spread`, the one within which it is
--     measured.
-- ratio: For `gaps`, the model's gaps in that grouping as a multiple of people's. For `effects`,
--     the same of its effects.
-- predicted: The model's share or mean, typical gap or effect, variety or skill.
-- reference: The same for people, or for `individuals` the forest's skill.
-- flagged: Whether it differs, allowing for the number of questions; or a single gap surely does.
-- needed: If it is `unclear`, about how many units would settle it.
-- rank: On the `overall` of `all`: 1 more than the number that are surely better. Equal ranks tie.
-- contest: Ranks hold among the rows with the same number here, which were asked the same.
-- span: For a number, the width of its range.
create view scorecard as
with figures as (from settled('store.scorecard'))
from with_levels('figures');
