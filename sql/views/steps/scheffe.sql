-- How much wider than usual an interval must be to hold for every contrast of k shares at once:
-- the root of the chi-squared quantile on k - 1 degrees of freedom (after Wilson and Hilferty),
-- over that on one.
create macro scheffe(k) as
case
    when k <= 2 then 1
    else sqrt((k - 1) * (1 - 2 / (9 * (k - 1)) + 1.644854 * sqrt(2 / (9 * (k - 1)))) ^ 3) / 1.959964
end;
