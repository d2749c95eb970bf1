-- One row per model, condition, question, subgroup and metric. In a ratings study, each item
-- has overall rows, and the question `all` has rows for every subgroup.
--
-- value: The estimate. Null where it is undefined.
create view metrics as
with figures as (select * exclude (weight), is_small(n) as small from settled('store.metrics'))
from with_levels('figures');
