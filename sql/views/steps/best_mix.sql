-- One row per row of `needs`, a table with the columns alone, rho and cost_ratio: the cheapest
-- numbers of people and predictions that are as precise as `alone` people, if a person costs
-- `cost_ratio` predictions. With n people among m predictions, PPI++ has a variance in proportion to
-- (1 - rho^2) / n + rho^2 / m, and the best mix costs factor^2 of people alone.
create macro best_mix(needs) as table
with parts as (
    select *, sqrt(1 - rho ^ 2) as own, own + rho / sqrt(cost_ratio) as factor
    from query_table(needs)
),

judged_parts as (
    -- Each person needs a prediction, so there must be more of those.
    select *, rho * sqrt(cost_ratio) > own and factor < 1 as pays from parts
)

select
    * exclude (own, factor, pays),
    cast(ceil(alone * case when pays then own * factor else 1 end) as bigint) as people,
    cast(ceil(alone * case when pays then rho * factor * sqrt(cost_ratio) else 0 end) as bigint)
        as predictions
from judged_parts;
