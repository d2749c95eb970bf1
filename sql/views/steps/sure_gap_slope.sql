-- The same as gap_slope(), or null where people's own gaps are under twice their sampling error,
-- and so too small to measure by.
create macro sure_gap_slope(predicted, truth, apart, truth_noise) as
case when truth > 4 * truth_noise then gap_slope(predicted, truth, apart) end;
