-- Whether a grouping goes by people's answer to the very question asked. Its subgroups' true shares
-- are then 0 or 1 by construction, and say nothing about the model.
create macro splits_by_answer(group_by, question) as
list_contains(string_split(group_by, ' x '), question);
