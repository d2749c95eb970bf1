-- One row per series of a run: the answers of one model to one question, in one arm and at one
-- grid point. Where a fallback is in use, each series has a twin that counts its choices. A ratings
-- study has a further series, 'all', over its items; only that is split by subgroup and compared.
-- Baselines are numbered up to 0, so that `series > 0` leaves them out before any work is done.
--
-- variable: The variable that was asked; null for the series over all items.
-- question: What the results call it. An item that is itself named all is put in quotes.
-- Shared: yes
create macro series(run_number) as table
with asked as (
    select
        model, arm, known, examples,
        question as variable,
        max(repeat) > 1 as repeated,
        bool_or(probabilities is not null) or repeated as graded,
        bool_or(fallback_answer is not null or fallback_value is not null) as fell_back
    from counted_answers(run_number)
    group by all
),

study_kind as (
    select
        task = 'ratings' as ratings,
        task = 'images' or (select bool_or(fell_back) from asked) as has_fallback
    from store.runs
    where run = run_number
),

kinds as (
    select
        asked.* exclude (fell_back),
        case when ratings and variable = 'all' then '"all"' else variable end as question,
        '' as suffix,
        not ratings as detailed
    from asked, study_kind
    union all
    select asked.* exclude (fell_back), variable, '_with_fallback', true
    from asked, study_kind
    where has_fallback
    union all
    select distinct model, arm, known, examples, null, false, false, 'all', '', true
    from asked, study_kind
    where ratings
)

select
    starts_with(model, 'baseline:') as baseline,
    cast(
        row_number() over (order by not baseline, suffix, model, arm, known, examples, question)
        - count(*) filter (baseline) over () as integer
    ) as series,
    kinds.*,
    options,
    cast(len(options) as smallint) as choices,
    coalesce(ordered, false) as ordered
from kinds
left join store.variables as v on run = run_number and v.variable = kinds.variable;
