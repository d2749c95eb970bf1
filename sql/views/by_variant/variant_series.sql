-- One row per series of `series_by_variant`, with the series of which it is a part.
--
-- Shared: yes
-- Only if: variants > 1
create macro variant_series(run_number) as table
select
    v.series,
    s.series as whole,
    cast(v.condition % 1000 as smallint) as variant,
    s.* exclude (series)
from series_by_variant(run_number) as v
join series(run_number) as s
    on s.model = v.model and s.condition = v.condition // 1000
    and s.question = v.question and s.suffix = v.suffix;
