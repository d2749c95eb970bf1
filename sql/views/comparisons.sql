-- One row per model, condition, question, subgroup, metric and thing that it is compared
-- with, paired on the units that both answered. Means of a score are compared in every subgroup,
-- and the other metrics for everyone. A ratings study has the one question `all`. Where the models
-- would make over 5 million pairs of answers, each is set against the first alone, and the baselines.
--
-- kind: What differs: `baseline`, `model`, or a factor such as `arm` or `examples`.
-- other: The baseline, the earlier model or level, or the smallest count.
-- value: This row's metric, on the shared units.
-- other_value: The other's metric, on the shared units.
-- difference: `value` less `other_value`. The interval is for this.
-- outcome: `better`, `worse` or `unclear`, by the interval. Null for `bias` and `sd_ratio`, and
--     where a `mixed` manner would decide it.
-- manner: What both sides are scored on: `draws`, `top` answers or `probabilities`. Against sampled
--     replies, a baseline or a model with probabilities has the score to be expected of its draws,
--     which is not its score in `metrics`. `mixed` is one model's draws against another's top
--     answers. Null for images and ratings.
create view comparisons as
with figures as (
    select *, is_small(n) as small, outcome(metric, low, high, n, manner) as outcome
    from settled('store.comparisons')
)
from with_levels('figures');
