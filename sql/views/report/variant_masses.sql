-- One row per model of a run, question and variant that was asked for probabilities: the mean
-- probability that its options got together, and the same over all the question's variants.
create macro variant_masses(run_number) as table
select
    model, question, variant,
    avg(option_mass) as mass,
    avg(mass) over (partition by model, question) as usual_mass
from store.answers
where run = run_number and variant is not null and option_mass is not null
group by model, question, variant;
