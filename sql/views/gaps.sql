-- One row per model, condition, question and way of grouping people: whether the model sets
-- subgroups as far apart as they are, and in the right order. Small subgroups are left out.
--
-- true_spread: The standard deviation between the subgroups' true shares or means, less noise.
-- predicted_spread: The same for the model.
-- exaggeration: `predicted_spread` over `true_spread`. Above 1, the model overstates the gaps.
-- structure: Spearman's correlation between the subgroups' predicted and true figures.
-- subgroups: The number of subgroups.
create view gaps as
with figures as (from settled('store.gaps'))
from with_levels('figures');
