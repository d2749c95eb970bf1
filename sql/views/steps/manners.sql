-- One row per series: what it gave each unit, which is `probabilities`, `draws` or `top` answers.
--
-- Shared: yes
create macro manners(run_number) as table
select
    series,
    case when stated then 'probabilities' when sampled then 'draws' else 'top' end as manner
from series(run_number) as s
join store.models as m on m.run = run_number and m.model = s.model;
