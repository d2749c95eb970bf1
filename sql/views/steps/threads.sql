-- One row per conversation, with the text of its longest prompt but for the closing bracket.
create macro threads() as table
select thread, string_agg(prompt, '' order by prompt_end) as thread_text
from store.calls
where thread is not null
group by thread;
