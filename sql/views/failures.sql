-- One row per model, condition, question and subgroup: for whom the model fails.
--
-- excess_mse: The squared error that sampling noise does not explain; below 0 by chance. It is that
-- of the subgroup's shares or mean for respondents, the mean over its cells for ratings, and the
-- error rate or mean squared error for images.
-- overall_excess_mse: The same for everyone together.
-- baseline: The baseline that ignores the persona, or else the best one.
-- baseline_excess_mse: That baseline's figure in this subgroup.
-- rank: 1 for the subgroup with the largest `excess_mse`. Null for a small one, and past the
-- first level of a factor that is not compared, such as `known`.
-- flagged: Whether the error is surely larger than everyone's, allowing for all the run's tests.
create view failures as
with figures as (select *, is_small(n) as small from settled('store.failures'))
from with_levels('figures');
