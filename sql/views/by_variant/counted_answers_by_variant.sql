-- The rows of `counted_answers` that have a variant, with each variant of a condition as a
-- condition of its own. All macros named NAME_by_variant rest on this (see sql/by_variant.py).
-- No study has 1,000 variants, so `condition // 1000` and `condition % 1000` give the two back.
--
-- Only if: variants > 1
create macro counted_answers_by_variant(run_number, unseen := false) as table
select * replace (condition * 1000 + variant as condition)
from counted_answers(run_number, unseen := unseen)
where variant is not null;
