-- Whether the variance between variants is more than `noise`, by an F test at `level`, in
-- Paulson's normal approximation (Abramowitz and Stegun, 26.6.15).
create macro is_sure_spread(between_variants, noise, between_df, df, level) as
between_variants > 1e-12
and (1 - 2 / 9 / df) * cbrt(between_variants) - (1 - 2 / 9 / between_df) * cbrt(noise)
    > normal_quantile(level)
    * sqrt(2 / 9 / between_df * cbrt(noise) ^ 2 + 2 / 9 / df * cbrt(between_variants) ^ 2);
