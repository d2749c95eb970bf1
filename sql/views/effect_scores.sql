-- One row per model, condition and metric: how well the model's effects on everyone agree with
-- people's, over all of a run's headline effects, each as a share of its range.
--
-- metric: `r`; `adjusted_r`, net of the noise in people's effects; the `slope` of people's effects
--     on the model's; `rmse` and `adjusted_rmse`; `no_effect_rmse`, which predicting no effect
--     scores; `gain`, the share of that squared error that the model removes; `sign_agreement`.
-- value: Null where it is undefined, as r is for fewer than three effects.
-- n: The number of effects. Under five, there is no interval.
create view effect_scores as
with scaled as (
    select
        {'run': run, 'model': model, 'condition': condition} as model, run as study, question,
        people / span as people, people_se / span as people_se, predicted / span as predicted
    from store.effects
    where headline and group_by = 'all' and reference is not null
),

scored as (select unnest(model), * exclude (model) from score_effects('scaled')),

figures as (from settled('scored'))

from with_levels('figures');
