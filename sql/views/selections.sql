-- One row per model, condition, multiple selection and metric: how each person's ticks were met as
-- a whole. Each box is also a question of its own, named as in "news: TV", in all other views.
--
-- metric: `exact_match` (the share of people whose ticks were all met, and no more), `jaccard` (of
--     the boxes that either side ticked, the share that both did), `ticks` (how many the model
--     ticked) or `people_ticks`.
-- value: The metric's mean over people.
create view selections as
with figures as (select *, is_small(n) as small from settled('store.selections'))
from with_levels('figures');
