-- One row per model, condition, question, subgroup and option, in a study with
-- `data.labelled`: people's share or mean, from the labelled subsample and the model's predictions.
-- A subgroup in which no labelled person answered has no row.
--
-- option: The option, or `mean` for a number.
-- estimate: The corrected share or mean. The interval holds however wrong the model is.
-- human_estimate: The estimate from the labelled subsample alone.
-- human_se: Its standard error.
-- model_estimate: The model's uncorrected share or mean.
-- reliance: How far the correction leans on the model, from 0 to 1 (the lambda of PPI++).
-- n: The number of labelled units with a true answer.
-- unlabelled: The number of units with only a prediction.
-- n_gained: How many more people would have to answer to give the same precision. Often none.
create view estimates as
with figures as (select *, is_small(n) as small from settled('store.estimates'))
from with_levels('figures');
