"""The page of effects and coefficients."""
