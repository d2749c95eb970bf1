-- The `needed` of `scorecard`, where `enough` units should settle a row that has `n`: more than it
-- has, and too many for is_small().
create macro needed_units(enough, n) as
cast(least(ceil(greatest(enough, n + 1, 30)), 1e9) as integer);
