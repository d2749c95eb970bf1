-- One row per run, model that is asked, question and way in which its answers were read, or not.
--
-- scored: Whether they came from the options' probabilities.
create view answer_counts as
select
    run, model, position, question, status, read_by,
    option_mass is not null as scored,
    count(*) as answers
from store.answers
join store.models using (run, model)
where baseline is null
group by all;
