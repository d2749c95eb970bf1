-- One row per request that a trial of a run rests on, with its reply, whichever run paid for it.
--
-- sent_at: Null where no reply could be had.
create macro replies_used(run_number) as table
select
    used.model, used.role, key,
    sent.run <> run_number as reused,
    sent_at, served_model, input_tokens, output_tokens, cost, sent_as,
    sent.probabilities is not null as scored
from store.links as used
left join (from store.calls where error is null) as sent using (key)
where used.run = run_number;
