-- One row per model, condition, question, subgroup and option: the predicted share beside
-- the true one, among units with a usable answer. A number has one row, for its mean.
--
-- option: The option, or `mean`.
-- position: The option's place in the study's order, from 1; 0 for a mean.
-- predicted: The weighted mean of the model's probabilities, or of its draws.
-- predicted_low: The lower end of the 95% interval for `predicted`, under the survey's design.
-- predicted_high: The upper end of the 95% interval for `predicted`.
-- truth: People's weighted share or mean.
-- truth_low: The lower end of the 95% interval for `truth`.
-- truth_high: The upper end of the 95% interval for `truth`.
-- difference: `predicted` less `truth`. `se`, `low` and `high` are for this.
create view distributions as
with reaches as (
    select
        *,
        predicted - t95(df) * predicted_se as lowest,
        predicted + t95(df) * predicted_se as highest
    from settled('store.distributions')
    where option is not null
),

figures as (
    select
        * exclude (predicted_se, truth_se, effective_n, weight, df, lowest, highest),
        is_small(n) as small,
        -- A mean of probabilities is no count, so Wilson's interval would be too wide for it.
        case when position > 0 and lowest < 0 then 0 else lowest end as predicted_low,
        case when position > 0 and highest > 1 then 1 else highest end as predicted_high
    from reaches
)

from with_levels('figures');
