-- The rows of `variant_effects` for one run.
--
-- Stored in: variant_effects
-- Only if: variants > 1 and run in (select run from store.treatments)
create macro variant_effects_of(run_number) as table
select
    model, condition // 1000 as condition, condition % 1000 as variant,
    question, option, treatment, level, reference, predicted,
    predicted_se as se, predicted_low as low, predicted_high as high, n_predicted as n
from effects_of_by_variant(run_number)
where headline and reference is not null and predicted is not null;
