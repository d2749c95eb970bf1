-- Whether a grouping goes by people's answer to the very question asked. Its subgroups' true shares
-- are then 0 or 1 by construction, and say nothing about the model.
create macro splits_by_answer(run_number, grouped_by, asked) as
exists (
    from store.groupings as splitting
    where splitting.run = run_number
        and splitting.group_by = grouped_by
        and list_contains(splitting.variables, asked)
);
