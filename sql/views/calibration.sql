-- One row per model, condition, question and tenth of confidence: how often the most probable
-- option is right. In a calibrated model, accuracy equals confidence.
--
-- bin: The tenth, from 1 (up to 0.1) to 10 (over 0.9).
-- confidence: The mean probability of the most probable option.
-- accuracy: The share of those options that are right. The interval is for this.
create view calibration as
with figures as (select *, is_small(n) as small from settled('store.calibration'))
from with_levels('figures');
