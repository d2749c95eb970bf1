-- The rows of the table that `figures` names, with no interval for a new question. Nobody was asked
-- it, and a sampling interval would make the model's share look like a poll's.
create macro unsampled(figures) as table
select
    f.* replace (
        case when is_new then null else low end as low,
        case when is_new then null else high end as high
    ),
    is_new
from query_table(figures) as f
left join store.variables as v on v.run = f.run and v.variable = f.question;
