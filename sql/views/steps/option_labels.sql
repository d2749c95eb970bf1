-- One row per variable and option. Join this to name an option: indexing the list of options would
-- copy all of it into every row, and a question may have hundreds.
create macro option_labels(run_number) as table
select variable, unnest(range(1, len(options) + 1)) as option, unnest(options) as label
from store.variables
where run = run_number;
