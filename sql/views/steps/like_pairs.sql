-- The rows of `pair_table`, as in differences(), with the manner in which both sides are scored.
-- A faithful sampler is right less often than its own top answer would be, so a side that can
-- answer in any manner, as baselines and probabilities can, takes that of the other.
--
-- manner: As in manners(), or `mixed` for draws against top answers. Null unless the truth is a
--     person's answer: a label or a mean is no draw, and is best met by the top answer.
-- own_manner, other_manner: How each side did answer.
create macro like_pairs(pair_table, run_number, other_run) as table
select
    p.*,
    a.manner as own_manner,
    b.manner as other_manner,
    case
        when truth_of(run_number) <> 'answer' then null
        when kind = 'baseline' or b.manner in (a.manner, 'probabilities') then a.manner
        when a.manner = 'probabilities' then b.manner
        else 'mixed'
    end as manner
from query_table(pair_table) as p
join manners(run_number) as a on a.series = p.series
join manners(other_run) as b on b.series = p.other_series;
