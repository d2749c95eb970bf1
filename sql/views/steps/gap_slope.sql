-- The slope of the model's gaps on people's, from the noise-corrected sums of squares of the
-- model's, of people's, and of their differences.
create macro gap_slope(predicted, truth, apart) as
(predicted + truth - apart) / (2 * nullif(greatest(truth, 0), 0));
