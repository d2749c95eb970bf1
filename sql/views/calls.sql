-- One row per request sent, failed ones too. Run, trial, step and try name what caused it; other
-- runs may reuse its reply.
--
-- trial: The trial's number, which is the same under every model.
-- step: The step of the trial.
-- try: Which try at that step it was, from 1.
-- sent_at: When it was sent, in UTC.
-- prompt: JSON text: a list of messages, each with its role and content.
-- text: The reply, as it was written.
-- probabilities: The options' probabilities, in the order in which the prompt gave them.
-- finish: Why the reply ended: `stop`, `length` or `refusal`.
-- error: Why there is no reply.
-- served_model: The model's name as the server reported it.
-- input_tokens: Tokens in the prompt.
-- output_tokens: Tokens in the reply.
-- cached_tokens: Tokens of the prompt that the server had cached.
-- cost: Dollars.
create view calls as
select
    run, study, model, trial, arm, unit, question, step, try, sent_at, prompt, text, probabilities,
    finish, error, served_model, input_tokens, output_tokens, cached_tokens, cost
from store.calls
left join store.runs using (run);
