-- The rows of `diagnostics` for one run.
--
-- Stored in: diagnostics
create macro diagnostics_of(run_number) as table
with tallies as (
    select series, answer, value, count(*) as answers
    from outcomes(run_number)
    where scored and status = 'ok'
    group by all
),

commonest as (
    select *, sum(answers) over (partition by series) as total
    from tallies
    qualify row_number() over (partition by series order by answers desc, answer, value) = 1
)

select
    model, condition, question,
    coalesce(options[answer], number_text(value)) as top_answer,
    answers / total as top_share,
    answers = total and total > 1 as constant
from commonest
join series(run_number) using (series)
where suffix = ''
order by series;
