-- One row per arm, question and variable of its persona that gives the answer away.
--
-- variable: The variable of the persona.
-- cramers_v: Its Cramér's V with the question.
create view shortcuts as
select run, study, arm, question, a as variable, cramers_v, n
from store.associations
join store.runs using (run)
join store.arms using (run)
where shortcut and b = question and list_contains(persona, a);
