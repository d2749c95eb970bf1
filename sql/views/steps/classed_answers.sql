-- One row per model's series and unit with a truth: one answer, as a class of truth_classes(). It
-- is the first usable one, or a draw from its probabilities by a lot that goes with the unit and
-- the question. The table of such answers is then as noisy as that of people's.
--
-- class: An option that no person chose has a class of its own, below 0.
create macro classed_answers(run_number) as table
with firsts as materialized (
    select
        series, variable, unit, value,
        -- In a race of exponential times, each option wins as often as its probability.
        list_transform(
            probabilities,
            lambda p, place: p / -ln((hash(concat_ws(' ', unit, variable, place)) + 0.5) / 2 ^ 64)
        ) as speeds,
        coalesce(list_position(speeds, list_max(speeds)), answer) as option
    from outcomes(run_number)
    join (select series, variable from series(run_number) where suffix = '') using (series)
    where series > 0 and status = 'ok' and scored
    qualify row_number() over (partition by series, unit order by trial) = 1
),

-- A number goes with the nearest of people's, so a class begins halfway from the one before.
starts as (
    select
        variable, class,
        coalesce((value + lag(value) over (partition by variable order by value)) / 2, '-infinity')
            as start
    from truth_classes(run_number)
    where value is not null
)

select series, variable, unit, coalesce(class, -option) as class
from firsts
join option_labels(run_number) using (variable, option)
left join truth_classes(run_number) using (variable, label)
union all
select series, f.variable, unit, class
from (from firsts where option is null) as f
asof join starts as s on s.variable = f.variable and f.value >= s.start;
