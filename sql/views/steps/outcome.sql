-- What an interval for a difference says: 'better', 'worse' or 'unclear'. Null for a metric of
-- which neither more nor less is better.
create macro outcome(metric, low, high, n) as
case
    when direction(metric) is null then null
    -- Rounding errors must not part two series that give the same answers.
    when not coalesce(low > 1e-9 or high < -1e-9, false) then 'unclear'
    -- A few units that all differ by the same amount show no variance, and prove nothing.
    when is_small(n) and high - low < 1e-9 then 'unclear'
    when sign(low) = direction(metric) then 'better'
    else 'worse'
end;
