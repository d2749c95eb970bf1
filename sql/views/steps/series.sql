-- One row per series of a run: the answers of one model to one question, in one condition.
-- Where a fallback is in use, each series has a twin that counts its choices. A task that pools its
-- questions has a further series, 'all', over them; only that is split by subgroup and compared.
-- Baselines are numbered up to 0, so that `series > 0` leaves them out before any work is done.
--
-- variable: The variable that was asked; null for the series over all items.
-- question: What the results call it. An item that is itself named all is put in quotes.
-- stated: Whether its answers have probabilities, read or stated.
-- Shared: yes
create macro series(run_number) as table
with asked as (
    select
        model, condition,
        question as variable,
        max(repeat) > 1
        or (any_value(crossed) and min(variant) is distinct from max(variant)) as repeated,
        bool_or(probabilities is not null) as stated,
        stated or repeated as graded,
        bool_or(fallback_answer is not null or fallback_value is not null) as fell_back
    -- DuckDB stops checking a new macro at a table function whose argument it cannot know. Nearly
    -- all macros lead here, and checking each in full would add a second to making a database.
    from (select crossed from unnest([run_number]) as wanted (run) join store.runs using (run)),
        counted_answers(run_number)
    group by all
),

study_kind as (
    select pooled, counts_fallback or (select bool_or(fell_back) from asked) as has_fallback
    from store.runs
    where run = run_number
),

kinds as (
    select
        asked.* exclude (fell_back),
        case when pooled then quoted_all(variable) else variable end as question,
        '' as suffix,
        not pooled as detailed
    from asked, study_kind
    union all
    select asked.* exclude (fell_back), variable, '_with_fallback', true
    from asked, study_kind
    where has_fallback
    union all
    select distinct model, condition, null, false, false, false, 'all', '', true
    from asked, study_kind
    where pooled
),

run_models as (
    select model, baseline is not null as baseline from store.models where run = run_number
)

select
    baseline,
    cast(
        row_number() over (order by not baseline, suffix, model, condition, question)
        - count(*) filter (baseline) over () as integer
    ) as series,
    kinds.*,
    options,
    cast(len(options) as smallint) as choices,
    coalesce(ordered, false) as ordered
from kinds
join run_models using (model)
left join store.variables as v on run = run_number and v.variable = kinds.variable;
