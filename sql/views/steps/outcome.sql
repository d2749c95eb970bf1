-- What an interval for a difference says: 'better', 'worse' or 'unclear'. Null for a metric of
-- which neither more nor less is better, and where `manner` (see like_pairs) makes the race unfair.
create macro outcome(metric, low, high, n, manner) as
case
    when direction(metric) is null then null
    -- Top answers beat draws on any score of single answers, however faithful the draws are.
    when manner = 'mixed'
        and metric not in ('tvd', 'answer_rate', 'off_target_rate', 'refusal_rate') then null
    -- Rounding errors must not part two series that give the same answers.
    when not coalesce(low > 1e-9 or high < -1e-9, false) then 'unclear'
    -- Figures stored before half_width() may have an interval of no width from a few units.
    when is_small(n) and high - low < 1e-9 then 'unclear'
    when sign(low) = direction(metric) then 'better'
    else 'worse'
end;
