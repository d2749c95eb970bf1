-- The rows of the table that `figures` names, which has a run, study, model and condition, with
-- the columns that every public view of results begins and ends with.
create macro with_levels(figures) as table
select
    f.run, f.study, f.model,
    c.* exclude (run, condition, levels),
    f.* exclude (run, study, model, condition),
    f.condition, c.levels,
    m.baseline is not null as is_baseline
from query_table(figures) as f
join condition_columns as c on c.run = f.run and c.condition = f.condition
join store.models as m on m.run = f.run and m.model = f.model;
