-- One row per series with probabilities and unit: its most probable option's probability, the
-- tenth in which that lies, and whether the option is right. Tied options share the credit.
--
-- Shared: yes
-- Only if: not pooled
create macro top_choices(run_number) as table
with candidates as not materialized (
    select series, unit, round(predicted, 12) as confidence, observed
    from predictions(run_number)
    where graded and option > 0 and observed is not null
),

tops as (select series, unit, max(confidence) as confidence from candidates group by all)

select
    series, unit, confidence,
    cast(greatest(ceil(round(confidence * 10, 9)), 1) as integer) as bin,
    avg(observed) as hit
from candidates
join tops using (series, unit, confidence)
group by series, unit, confidence;
