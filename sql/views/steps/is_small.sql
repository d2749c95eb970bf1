-- Whether a figure rests on too few units to be ranked.
create macro is_small(n) as n < 30;
