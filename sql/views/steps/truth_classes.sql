-- One row per variable and value that people gave it, with its class for a cross-table. A number
-- with more than ten values is cut at its deciles, as are postcodes and other codes with leading
-- zeros. Classes are numbered through all the variables.
--
-- value: Null where there is a label.
-- Shared: yes
create macro truth_classes(run_number) as table
with tallies as (
    select variable, label, case when label is null then value end as value, count(*) as units
    from store.truths
    where run = run_number
    group by 1, 2, 3
),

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
)

select variable, label, value, cast(dense_rank() over (order by variable, bin) as integer) as class
from bins;
