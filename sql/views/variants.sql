-- One row per model, condition, question, variant and metric, for everyone who was asked in that
-- variant. A question that is worded in one way only has no rows, and a new one no intervals.
--
-- variant: The variant's number.
-- levels: Its level of each factor, such as `system=role, labels=numbers`, after any of the
--     condition's.
-- metric: As in `metrics`; or `share of OPTION` or `mean`, of the model's answers; or a figure of
--     the scorecard: `gap_slope`, `spread`, `skill` or `forest_skill`.
-- option: The option of a share.
-- value: The estimate.
create view variants as
with described as (
    select run, question, variant, string_agg(factor || '=' || level, ', ' order by position) as own
    from store.variant_levels
    group by all
),

figures as (
    select * replace (variant_metric(metric, option) as metric), is_small(n) as small
    from settled('store.variants')
    where variant > 0
)

select f.* replace (concat_ws(', ', nullif(levels, ''), own) as levels)
from with_levels('figures') as f
left join described using (run, question, variant);
