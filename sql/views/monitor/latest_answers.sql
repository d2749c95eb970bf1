-- One row per answer of these models, with its truth, the latest first. Answers are stored in the
-- order in which trials end, so their place is time, and a narrow range of places is cheap to read.
-- A filter that is null lets all through.
create macro latest_answers(
    run_number, model_names, most := null, after_place := -1, before_place := null,
    only_trial := null, only_status := null, only_by := null, only_group := null
) as table
with latest as (
    select rowid as place, * from store.answers
    where run = run_number and model in model_names
        and rowid > after_place and (before_place is null or rowid < before_place)
        and (only_trial is null or trial = only_trial)
        and case
            when only_status = 'unusable' then status not in ('ok', 'missing')
            else only_status is null or status = only_status
        end
        and (only_by is null or unit in (
            select unit from store.members
            where run = run_number and group_by = only_by and group_value = only_group
        ))
    order by rowid desc limit most
)

select a.*, t.label as true_label, t.value as true_value, options
from latest as a
join store.variables as v on v.run = run_number and v.variable = question
left join (from store.truths where run = run_number) as t
    on t.unit = a.unit and t.variable = question
order by place desc;
