-- The degrees of freedom of the variance between variants that noise alone would make, from the sums
-- of their sampling variances and of their squares. A few noisy ones count for less than all.
create macro noise_freedom(variants, variances, squares) as
greatest((variants - 1) * coalesce(variances ^ 2 / nullif(squares, 0) / variants, 1), 1);
