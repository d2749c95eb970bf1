-- One row per model, condition, question, subgroup and option: the predicted share beside
-- the true one, among units with a usable answer. A number has one row, for its mean.
--
-- option: The option, or `mean`.
-- position: The option's place in the study's order, from 1; 0 for a mean.
-- predicted: The weighted mean of the model's probabilities, or of its draws.
-- truth: People's weighted share or mean.
-- truth_low: The lower end of the 95% interval for `truth`.
-- truth_high: The upper end of the 95% interval for `truth`.
-- difference: `predicted` less `truth`. `se`, `low` and `high` are for this.
create view distributions as
with figures as (
    select * exclude (predicted_se, truth_se, effective_n, weight, df), is_small(n) as small
    from settled('store.distributions')
    where option is not null
)
from with_levels('figures');
