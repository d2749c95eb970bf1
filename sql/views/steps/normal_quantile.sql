-- The z that a standard normal variable exceeds with probability p, for p up to 0.5, to within
-- 0.0005 (Abramowitz and Stegun, 26.2.23).
create macro normal_quantile(p) as
sqrt(-2 * ln(p))
- (2.515517 + 0.802853 * sqrt(-2 * ln(p)) - 0.020656 * ln(p))
/ (1 + 1.432788 * sqrt(-2 * ln(p)) - 0.378538 * ln(p) + 0.001308 * (-2 * ln(p)) ^ 1.5);
