-- An end of Wilson's interval for the share p among n units: the lower one if z is negative.
create macro wilson(p, n, z) as
(p + z * z / (2 * n) + z * sqrt(abs(p * (1 - p)) / n + z * z / (4 * n * n))) / (1 + z * z / n);
