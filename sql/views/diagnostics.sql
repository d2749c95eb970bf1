-- One row per model, condition and question: whether the model gives everyone one answer.
-- Such a model has an `auc_hard` of exactly 0.5, and an accuracy that says nothing about it.
--
-- top_answer: The model's commonest answer.
-- top_share: Its unweighted share of the usable answers.
-- constant: Whether it is the only answer that the model gave.
create view diagnostics as
with figures as (from settled('store.diagnostics'))
from with_levels('figures');
