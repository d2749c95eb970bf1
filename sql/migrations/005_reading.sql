-- How each written reply became an answer. Both are null for answers stored before this.
-- The rule that read it, or `reader` or `correction`.
alter table store.answers add column read_by varchar;
-- The options as the prompt listed them, each by its place in variables.options, from 1.
alter table store.answers add column shown smallint[];
