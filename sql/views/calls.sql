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
-- repeat: Which draw the trial is, from 1. Like `examples` and `shown`, null until the trial has
--     finished, and for ratings.
-- shown: The options in the order in which the prompt listed them, for the roles `answer` and
--     `reversed`.
-- role: What it is for: `answer`, `reversed` (the same with its options reversed), `step` (one of
--     the study's own), or a second reading by the `fallback` or the `reader`.
-- sent_as: For a hosted model: the route, any setting that was left out, where its probabilities
--     came from, and a price tier other than the standard one.
create view calls as
select
    c.run, study, c.model, c.trial, c.arm, c.unit, c.question, step, try, sent_at, prompt, text,
    c.probabilities, finish, error, served_model, input_tokens, output_tokens, cached_tokens, cost,
    k.examples, a.repeat,
    shown_at(role, v.options, a.shown) as shown,
    role, sent_as
from whole_calls() as c
left join store.runs as r on r.run = c.run
left join store.answers as a
    on a.run = c.run and a.model = c.model and a.trial = c.trial and a.question = c.question
left join condition_columns as k on k.run = c.run and k.condition = a.condition
left join store.variables as v on v.run = c.run and v.variable = c.question;
