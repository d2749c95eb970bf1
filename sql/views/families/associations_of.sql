-- The rows of `associations` for one run, from people's answers alone.
--
-- Stored once in: associations
-- Only if: truth <> 'shares'
create macro associations_of(run_number) as table
with class_names as materialized (
    select distinct
        class, variable, cast(dense_rank() over (order by variable) as smallint) as place
    from truth_classes(run_number)
),

said as (select unit, place, class from classed_truths(run_number) join class_names using (class)),

packed as materialized (from bit_sets('said', run_number)),

counts as (
    select x.class as x, y.class as y, sum(bit_count(x.bits & y.bits)) as units
    from packed as x
    join packed as y on x.word = y.word and x.place < y.place
    where x.bits & y.bits <> 0
    group by all
),

named_counts as (
    select p.variable as a, q.variable as b, x, y, units
    from counts
    join class_names as p on p.class = x
    join class_names as q on q.class = y
)

select
    p.variable as a,
    q.variable as b,
    cramers_v,
    corrected_v,
    coalesce(n, 0) as n,
    -- A treatment that decides the answer has a large effect, and gives nothing away.
    coalesce(round(corrected_v, 12) >= shortcut_threshold, false) and not exists (
        from store.treatments as t where t.run = r.run and treatment in (p.variable, q.variable)
    ) as shortcut
from store.runs as r
join store.variables as p on p.run = r.run
join store.variables as q on q.run = r.run and q.variable <> p.variable
left join cramers_vs('named_counts')
    on a = least(p.variable, q.variable) and b = greatest(p.variable, q.variable)
where r.run = run_number
order by p.position, q.position;
