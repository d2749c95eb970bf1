-- One row per model, arm, number of examples and metric of `effect_scores`, over the effects of a
-- list of runs, as in `compare_effects([3, 4, 7])`. Models and arms are matched by their names.
create macro compare_effects(run_numbers) as table
with scaled as (
    select
        {'model': model, 'arm': arm, 'examples': examples} as model, run as study, question,
        people / span as people, people_se / span as people_se, predicted / span as predicted
    from effects
    where list_contains(run_numbers, run) and headline and group_by = 'all'
)

select unnest(model), * exclude (model) from score_effects('scaled');
