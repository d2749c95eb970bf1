-- How gaps are missed, from the same sums as `gap_slope`. They are exaggerated or flattened if
-- stretching people's gaps explains half of the miss, and otherwise lie between the wrong groups.
create macro gap_direction(predicted, truth, apart) as
case
    -- People have next to none, so there is no slope: the model's are its own.
    when truth < predicted / 25 then 'exaggerated'
    when (gap_slope(predicted, truth, apart) - 1) ^ 2 * truth < apart / 2 then 'misplaced'
    when gap_slope(predicted, truth, apart) > 1 then 'exaggerated'
    -- Well below 0, the groups have changed places.
    when gap_slope(predicted, truth, apart) > -0.25 then 'flattened'
    else 'misplaced'
end;
