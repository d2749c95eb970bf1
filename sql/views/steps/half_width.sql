-- How far a 95% interval reaches to each side. A few units that happen to agree show no variance,
-- and get no interval, as one of no width would claim certainty.
create macro half_width(se, df, n) as
case when se > 1e-9 or not is_small(n) then t95(df) * se end;
