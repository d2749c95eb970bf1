-- One row per contrast and level that it takes in. An effect is a level less the reference, and a
-- marginal mean is a level alone, so the same steps serve both.
--
-- place: The treatment's, in the study's order.
-- level, own_level: Positions among the treatment's options, from 1: the level that is added or
--     taken off, and the one that the contrast is named after.
-- Only if: run in (select run from store.treatments)
create macro contrasts(run_number) as table
with named_levels as (
    select
        treatment, t.position as place, option as own_level, label,
        first(label) over (partition by treatment order by option) as first_label
    from store.treatments as t
    join option_labels(run_number) on variable = treatment
    where run = run_number
)

select
    cast(dense_rank() over (order by place, own_level, is_effect) as integer) as contrast,
    treatment, place, own_level, label, is_effect, sign,
    case when is_effect then first_label end as reference,
    case when sign = 1 then own_level else 1 end as level
from named_levels
cross join (values (false, 1), (true, 1), (true, -1)) as parts (is_effect, sign)
where own_level > 1 or not is_effect;
