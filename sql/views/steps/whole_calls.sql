-- One row per request sent, with its whole prompt and its `place` in time. A turn of a conversation
-- stores only what it adds to the turn before.
create macro whole_calls() as table
select
    c.rowid as place,
    c.* replace (coalesce(left(thread_text, prompt_end) || ']', prompt) as prompt)
from store.calls as c
left join threads() as t on t.thread = c.thread;
