-- One row per cross-table: Cramér's V, where V^2 = chi^2 / (n (min(rows, columns) - 1)).
-- `cross_tables` names a table with one row per cell that is not empty, and the columns a and b
-- (which table), x and y (which cell) and units.
--
-- corrected_v: After Bergsma's correction (2013), which takes off what noise alone would give.
create macro cramers_vs(cross_tables) as table
with cells as (
    select
        *,
        sum(units) over (partition by a, b, x) as row_total,
        sum(units) over (partition by a, b, y) as column_total
    from query_table(cross_tables)
),

sums as (
    select
        a, b,
        abs(sum(units / row_total * units / column_total) - 1) as phi_squared,
        count(distinct x) - 1 as free_rows,
        count(distinct y) - 1 as free_columns,
        nullif(least(free_rows, free_columns), 0) as free,
        cast(sum(units) as integer) as n
    from cells
    group by a, b
)

select
    a, b,
    sqrt(phi_squared / free) as cramers_v,
    -- With a class for each unit, nothing tells an association from noise.
    case when free < n - 1 then sqrt(
        greatest(phi_squared - free_rows * free_columns / (n - 1), 0) / (free - free ^ 2 / (n - 1))
    ) end as corrected_v,
    n
from sums;
