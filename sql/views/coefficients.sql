-- One row per model, condition, regression and term: its coefficient in people's answers and in the
-- model's. One that has no finite value, as when a term decides a two-option answer, is null.
--
-- formula: As `regress` gives it.
-- family: `linear`, or `logistic`, whose coefficients are log odds of the second option.
-- term: `Intercept`, a number, a value such as `party[T.Red]`, or a product of these.
-- people: The coefficient in people's answers.
-- predicted: The coefficient in the model's, with the same people's terms.
-- n: The number of units with a true answer and every term.
-- exposing: Whether the terms might set fewer than five people apart. No report then shows it.
-- position: The term's place in its formula, from 1.
create view coefficients as
with figures as (from settled('store.coefficients'))
from with_levels('figures');
