-- One row per model's answer to an item of a scale, with what it adds to the scale: the number
-- given, or the option's position from 1, mirrored if the item is reversed.
--
-- Where the answer is a set of probabilities, one option is drawn from them. Their mean would hide
-- the spread, and make the model seem more consistent than it is.
create macro item_scores() as table
with given as (
    select
        a.run, model, condition, unit, repeat, trial, status, whole, item, items, mirror,
        case when varied then variant end as variant,
        value, probabilities,
        list_position(options, answer) as chosen,
        md5_number_lower(concat_ws('/', unit, item, repeat)) / 2 ^ 64 as lot
    from store.answers as a
    join store.items as i on i.run = a.run and item = question and kind = 'scale'
    join store.variables as v on v.run = a.run and variable = item
    join store.models as m using (model)
    where m.run = a.run and baseline is null
),

numbered as (
    select
        *,
        1 + len([
            place for place in range(1, len(probabilities))
            if list_aggregate(probabilities[1:place], 'sum') <= lot
        ]) as drawn,
        case when status = 'ok' then coalesce(value, drawn, chosen) end as number
    from given
)

select
    run, model, condition, unit, repeat, variant, trial, status, whole, item, items,
    coalesce(mirror - number, number) as score
from numbered;
