-- One row per model, condition, question, subgroup, true option and answer that occurs.
--
-- with_fallback: Whether the fallback's choices count as answers. Filter on it in an images study.
-- truth: The true option.
-- answer: The option chosen; null for an unusable reply.
-- status: `ok`, or why the reply is unusable.
-- answers: The number of answers.
-- share: Their weighted share among those with this true option.
create view confusion as
with figures as (from settled('store.confusion'))
from with_levels('figures');
