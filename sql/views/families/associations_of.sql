-- The rows of `associations` for one run, from people's answers alone. A number with more than
-- ten values is cut at its deciles, as are postcodes and other codes with leading zeros.
-- V^2 = chi^2 / (n (min(rows, columns) - 1)).
--
-- Stored once in: associations
create macro associations_of(run_number) as table
with said as not materialized (
    select unit, variable, label, case when label is null then value end as value
    from store.truths
    where run = run_number
),

tallies as (select variable, label, value, count(*) as units from said group by all),

bins as (
    select
        *,
        case
            when count(*) over whole <= 10 then row_number() over rising
            -- Nearly everyone may have a postcode of their own, which would give any answer away.
            when label is not null and not bool_or(label similar to '0[0-9]+') over whole
                then row_number() over rising
            else floor(10 * (sum(units) over rising - units / 2) / sum(units) over whole)
        end as bin
    from tallies
    window whole as (partition by variable), rising as (partition by variable order by label, value)
),

classes as materialized (
    select
        variable, label, value,
        cast(dense_rank() over (order by variable) as smallint) as place,
        cast(dense_rank() over (order by variable, bin) as integer) as class
    from bins
),

numbered as (
    select unit, row_number() over (order by unit) - 1 as number
    from store.units
    where run = run_number
),

-- Each class as a bit set of its units, so that one AND counts 64 units of a cross-table.
bit_sets as materialized (
    select
        place, class,
        cast(number // 64 as integer) as word,
        bit_or(cast(1 as ubigint) << cast(number % 64 as ubigint)) as bits
    from said
    join classes
        on said.variable = classes.variable
        and said.label is not distinct from classes.label
        and said.value is not distinct from classes.value
    join numbered using (unit)
    group by all
),

counts as (
    select x.class as x, y.class as y, sum(bit_count(x.bits & y.bits)) as units
    from bit_sets as x
    join bit_sets as y on x.word = y.word and x.place < y.place
    where x.bits & y.bits <> 0
    group by all
),

class_names as (select distinct class, variable from classes),

cells as (
    select
        p.variable as a, q.variable as b, x, y, units,
        sum(units) over (partition by x, q.variable) as row_total,
        sum(units) over (partition by y, p.variable) as column_total
    from counts
    join class_names as p on p.class = x
    join class_names as q on q.class = y
),

one_way as (
    select
        a, b,
        sqrt(
            abs(sum(units / row_total * units / column_total) - 1)
            / nullif(least(count(distinct x), count(distinct y)) - 1, 0)
        ) as cramers_v,
        cast(sum(units) as integer) as n
    from cells
    group by a, b
)

select
    p.variable as a,
    q.variable as b,
    cramers_v,
    coalesce(n, 0) as n,
    coalesce(round(cramers_v, 12) >= shortcut_threshold, false) as shortcut
from store.runs as r
join store.variables as p on p.run = r.run
join store.variables as q on q.run = r.run and q.variable <> p.variable
left join one_way on a = least(p.variable, q.variable) and b = greatest(p.variable, q.variable)
where r.run = run_number
order by p.position, q.position;
