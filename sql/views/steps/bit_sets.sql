-- The rows of the table that `members` names, packed so that one AND counts 64 units of a
-- cross-table. Its column `unit` gives way to `word` and `bits`, and the others name the set.
create macro bit_sets(members, run_number) as table
with numbered as (
    select hash(unit) as unit, row_number() over (order by unit) - 1 as number
    from store.units
    where run = run_number
)

select
    * exclude (unit, number),
    cast(number // 64 as integer) as word,
    bit_or(cast(1 as ubigint) << cast(number % 64 as ubigint)) as bits
from query_table(members)
join numbered using (unit)
group by all;
