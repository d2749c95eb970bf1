-- One row per row of `robustness` and factor of the wording, where the variants differ by more than
-- noise would make them, at 5%.
--
-- metric: As in `variants`.
-- option: The option of a share.
-- factor: A key of the design, or a variable's, such as `labels` or `vote.question`.
-- share: The part of the variance between variants, net of noise, that this factor explains alone.
--     What the factors leave is their interplay. Few variants cannot quite part them, so the shares
--     may add up to a little more than 1.
create view wording_factors as
with figures as (
    select * replace (variant_metric(metric, option) as metric)
    from settled('store.wording_factors')
)
from with_levels('figures');
