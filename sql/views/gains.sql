-- One row per model, condition, subgroup and counted factor of a ratings study: what showing more
-- gains over the factor's smallest count, with all else held fixed. Only ratings that were hidden,
-- and could be read, at both counts are compared.
--
-- more: The factor that grows, such as `known` or `examples`.
-- fewest: The count that is compared with.
-- error_before: The error on those ratings at that count.
-- error: The error on them in this condition.
-- gain: `error_before` less `error`, so that above 0 is better. The interval is for this.
-- effect: `helps`, `hurts` or `unclear`, at 5% for all the subgroups of a comparison together
--     (Bonferroni). The row for everyone is tested alone. Null for a small subgroup.
-- cells: The number of cells behind the gain.
create view gains as
with figures as (select *, is_small(cells) as small from settled('store.gains'))
from with_levels('figures');
