-- One row per row of `aspect_estimates`, with the model and condition whose pooled figure it is
-- part of.
--
-- entry: Numbers the models under each condition, below 0 so that it can stand for a series.
-- share: Its part of the pooled figure.
-- Shared: yes
create macro entries(run_number) as table
select
    *,
    -cast(dense_rank() over (order by model, condition) as integer) as entry,
    part / sum(part) over (partition by model, condition, aspect) as share
from aspect_estimates(run_number)
join (select series, model, condition, question from judged(run_number)) using (series);
