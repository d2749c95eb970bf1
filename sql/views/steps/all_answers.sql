-- One row per stored answer, and one per scale for each unit that was asked all its items. From
-- here on a scale is a question like any other, answered with a number: the mean of its items.
-- It is usable only if they all are. A gap or a failure comes first, as it is not the model's doing.
create macro all_answers() as table
from store.answers
union all by name
select
    run, model, condition, unit, repeat, variant,
    whole as question,
    min(trial) as trial,
    coalesce(
        max(status) filter (status in ('failed', 'missing')), min(status) filter (status <> 'ok'), 'ok'
    ) as status,
    case when count(score) = count(*) then avg(score) end as value
from item_scores()
group by run, model, condition, unit, repeat, variant, whole
having count(*) = any_value(items);
