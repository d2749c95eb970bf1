-- One row per run, arm and question that is asked in it.
--
-- arm_position: The arm's place in the study's order, from 0.
-- question_position: The question's place among the study's variables, from 0.
-- label: The variable's label.
-- options: Its options, in the study's order. Null for a number.
-- persona: The variables that its prompts show.
-- way: How it is asked: `text`, `probabilities` or `distribution`.
-- headline: The metric on which the verdict on it rests.
-- is_new: Whether nobody has answered it. Its only figures are then in `forecasts`.
create view questions as
select
    a.run, study, arm, question,
    a.position as arm_position,
    v.position as question_position,
    label, options, persona,
    answer as way,
    headline, is_new
from store.arms as a
join store.runs as r on r.run = a.run
join store.variables as v on v.run = a.run and variable = question;
