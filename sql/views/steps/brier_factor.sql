-- Squared errors are summed over options, and halved where the second of two mirrors the first.
create macro brier_factor(choices) as case when choices = 2 then 0.5 else 1 end;
