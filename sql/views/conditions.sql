-- One row per run and condition, which is one level of each factor.
--
-- all_levels: A map from each factor, the arm included, to its level as text.
create view conditions as
with maps as (
    select run, condition, map(list(factor order by position), list(level order by position)) as map
    from factors
    group by run, condition
)

select run, study, c.* exclude (run), map as all_levels
from condition_columns as c
join maps using (run, condition)
join store.runs using (run);
