-- One row per unit and variable that it has a value of, with the class of truth_classes().
create macro classed_truths(run_number) as table
select hash(unit) as unit, t.variable, class
from store.truths as t
join truth_classes(run_number) as c
    on c.variable = t.variable
    and c.label is not distinct from t.label
    and c.value is not distinct from case when t.label is null then t.value end
where run = run_number;
