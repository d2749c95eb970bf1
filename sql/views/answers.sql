-- One row per trial and question asked, beside what the person said. A multiple selection has a
-- row for each box. A scale has a row of its own, under the first trial that asked an item of it.
--
-- trial: The trial's number, which is the same under every model.
-- repeat: Which draw it is, from 1.
-- status: `ok`, `off_target`, `refused`, `empty`, `truncated`, `failed` (no reply could be had) or
--     `missing` (a gap in a recorded table).
-- answer: The option chosen, or the most probable one.
-- value: The number given.
-- probabilities: A map from each option to its probability, or to the share that the model stated.
-- option_mass: The probability that fell on the options, before it was scaled to 1.
-- order_effect: The total variation distance between forward and reversed options.
-- reversed: For a written reply, whether the first option was shown after the last.
-- fallback_answer: The option that the fallback chose for an off-target reply.
-- fallback_value: The number that the fallback chose for an off-target reply.
-- truth: The true answer, as text.
-- true_value: The true answer, if it is a number.
-- weight: The unit's survey weight; 1 if the study has none. With `precision` it is divided by the
--     unit's chance of being asked, and is null for a unit that is in no round that has ended.
-- read_by: What read a written reply: a rule's name, `code` (a recorded option's code), `reader` or
--     `correction`. Null if it is unread.
-- shown: The options in the order in which the prompt listed them. Null if it listed none, or if
--     the order is not known.
-- variant: The number of the prompt's variant. Null if the question is worded in one way only.
-- asked_at: Under `together`, the question's place in its request or conversation, from 1.
create view answers as
select
    a.run, r.study, a.model, a.trial,
    c.* exclude (run, condition, levels),
    a.repeat, a.unit, a.question, a.status, a.answer, a.value,
    case when a.probabilities is not null then map(v.options, a.probabilities) end as probabilities,
    a.option_mass, a.order_effect, a.reversed, a.fallback_answer, a.fallback_value,
    coalesce(t.label, number_text(t.value)) as truth,
    t.value as true_value,
    u.weight,
    a.read_by,
    list_select(v.options, a.shown) as shown,
    a.condition, c.levels,
    m.baseline is not null as is_baseline,
    a.variant, a.asked_at
from all_answers() as a
join condition_columns as c on c.run = a.run and c.condition = a.condition
join store.models as m on m.run = a.run and m.model = a.model
join store.runs as r on r.run = a.run
join store.variables as v on v.run = a.run and v.variable = a.question
join weighted_units() as u on u.run = a.run and u.unit = a.unit
left join store.truths as t on t.run = a.run and t.unit = a.unit and t.variable = a.question;
