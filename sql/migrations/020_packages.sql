-- The SHA-256 of the package that a run was replayed from. Null for the user's own runs.
alter table store.runs add column package varchar;
