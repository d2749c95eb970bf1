-- The rows of `patterns` for one run.
--
-- Stored in: patterns
-- Only if: truth = 'answer' and not pooled
create macro patterns_of(run_number) as table
with asked as materialized (
    select
        series, model, condition, s.variable, persona,
        row_number() over (partition by model, condition order by v.position) as place
    from series(run_number) as s
    join (from condition_columns where run = run_number) as c using (condition)
    join store.arms as a on a.run = run_number and a.arm = c.arm and a.question = s.variable
    join store.variables as v on v.run = run_number and v.variable = s.variable
    where series > 0 and suffix = ''
),

-- What has classes is a source: a series, or below 0 a variable as people gave it.
given as materialized (
    select variable, -1 - position as source from store.variables where run = run_number
),

couples as materialized (
    select series, source, g.variable, true as in_persona
    from (select series, unnest(persona) as variable from asked) as shown
    join given as g using (variable)
    union all
    select a.series, b.series, b.variable, false
    from asked as a
    join asked as b using (model, condition)
    -- All pairs of 200 questions would cost five times as much, and nobody would read them.
    where abs(a.place - b.place) between 1 and 20 and not list_contains(a.persona, b.variable)
),

-- Two questions make one table, whichever comes first.
tables as materialized (
    select distinct greatest(series, source) as a, least(series, source) as b from couples
),

people as materialized (from classed_truths(run_number)),

members as (
    select
        series as source, unit,
        unnest([true, false]) as by_model,
        unnest([own.class, people.class]) as class
    from classed_answers(run_number) as own
    join people using (variable, unit)
    union all
    select source, unit, unnest([true, false]), class
    from people
    join given using (variable)
    semi join couples using (source)
),

packed as materialized (from bit_sets('members', run_number)),

counts as (
    select
        {'one': t.a, 'other': t.b} as a, x.by_model as b, x.class as x, y.class as y,
        sum(bit_count(x.bits & y.bits)) as units
    from tables as t
    join packed as x on x.source = t.a
    join packed as y on y.source = t.b and y.by_model = x.by_model and y.word = x.word
    group by t.a, t.b, x.by_model, x.class, y.class
    having units > 0
),

figures as (
    select
        a.one, a.other,
        any_value(cramers_v) filter (b) as predicted,
        any_value(cramers_v) filter (not b) as truth,
        any_value(n) as n
    from cramers_vs('counts')
    group by all
)

select
    model, condition,
    asked.variable as question,
    couples.variable,
    in_persona, predicted, truth,
    predicted - truth as difference,
    n
from couples
join figures on one = greatest(series, source) and other = least(series, source)
join asked using (series)
join store.variables as v on v.run = run_number and v.variable = couples.variable
order by series, not in_persona, v.position;
