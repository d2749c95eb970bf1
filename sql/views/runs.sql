-- One row per run.
--
-- task: The study's task, such as `predict`.
-- status: `running`, `paused`, `cancelled`, `complete` or `incomplete`.
-- reason: Why it is paused.
-- epoch: Goes up with each `--fresh`. Replies are reused only within an epoch.
-- created_at: When it began, in UTC.
-- finished_at: When it ended, in UTC.
create view runs as
select run, study, task, status, reason, epoch, created_at, finished_at
from store.runs;
