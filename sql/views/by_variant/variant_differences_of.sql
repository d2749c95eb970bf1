-- One row per row of `comparisons` on everyone and variant that both sides were asked in.
--
-- Stored in: variant_differences
-- Sliced: yes
-- Only if: variants > 1
create macro variant_differences_of(run_number) as table
with all_pairs as (select *, count(*) over () as places from pairs(run_number)),

variant_pairs as materialized (
    select
        cast(row_number() over (order by p.pair, variant) as integer) as pair,
        a.series, b.series as other_series, kind, other
    from all_pairs as p
    join variant_series(run_number) as a on a.whole = p.series
    join variant_series(run_number) as b using (variant)
    where b.whole = p.other_series and in_slice(p.pair, places)
)

select
    model, condition // 1000 as condition, condition % 1000 as variant,
    question, kind, other, metric, value, other_value, difference, se, n
from differences_by_variant('variant_pairs', run_number, run_number, true)
where difference is not null;
