-- One row per model, condition, question with options, subgroup and metric: how far the
-- predicted shares lie from the true ones, beside three yardsticks.
--
-- metric: `tvd`, `jsd` or `simbench`; for ordered options also `wasserstein` and `alignment`.
-- value: The model's figure.
-- uniform: The figure for giving every option the same share.
-- marginal: The figure for giving the subgroup the shares of everyone.
-- sampling: The figure to expect, from sampling error alone, for the subgroup's exact shares.
create view distances as
with figures as (select *, is_small(n) as small from settled('store.distances'))
from with_levels('figures');
