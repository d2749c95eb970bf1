-- One row per model, condition, question and metric of `variants`. It takes the variants as a sample
-- of all reasonable prompts, so its interval is wider than that of `metrics`. A new question has no
-- interval here, and its range is in `forecasts`.
--
-- metric: As in `variants`.
-- option: The option of a share.
-- value: The mean over the variants. `tvd`, `r2` and `rmse` are those of all the answers together.
-- lowest: The lowest figure of any variant, noise included.
-- highest: The highest.
-- wording_sd: The standard deviation between variants, net of sampling noise.
-- noise_sd: The standard deviation that sampling alone would give them.
-- variants: The number of variants in which the metric is defined.
-- best: On the question's headline metric, the variant that did best in one half of the units.
-- best_value: Its figure in the other half.
-- best_low: The lower end of that figure's 95% interval.
-- best_high: The upper end.
-- best_n: The number of units behind that figure.
create view robustness as
with figures as (
    select
        * exclude (between_variants) replace (variant_metric(metric, option) as metric),
        is_small(n) as small
    from settled('store.robustness')
)

from with_levels('figures');
