-- The cheapest numbers of people and predictions that are as precise as `alone` people, if a person
-- costs `cost_ratio` predictions. With n people among m predictions, PPI++ has a variance in
-- proportion to (1 - rho^2) / n + rho^2 / m. The best mix then costs factor^2 of people alone, where
-- factor = sqrt(1 - rho^2) + rho / sqrt(cost_ratio).
create macro best_mix(alone, rho, cost_ratio) as (
    with parts as (select sqrt(1 - rho ^ 2) as own, own + rho / sqrt(cost_ratio) as factor)
    select {
        'people': cast(ceil(if(rho > 0 and factor < 1, alone * own * factor, alone)) as bigint),
        'predictions': cast(
            ceil(if(rho > 0 and factor < 1, alone * rho * factor * sqrt(cost_ratio), 0)) as bigint
        )
    }
    from parts
);
