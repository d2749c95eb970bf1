-- One row per row of `aspect_estimates` and unit, with the unit's influence on `estimate`.
create macro aspect_influences(run_number) as table
with stacked as not materialized (
    select series, unit, aspect, influence
    from (
        select
            series, unit,
            unnest(['shares', 'gaps', 'overall', 'spread']) as aspect,
            unnest([shares, gaps, overall, spread]) as influence
        from share_influences(run_number)
    )
    where aspect = 'shares' or truth_of(run_number) = 'answer'
    union all
    select series, unit, 'individuals', influence from skills(run_number)
    union all
    select series, unit, 'overall', influence from unit_errors(run_number)
)

from stacked
semi join aspect_estimates(run_number) using (series, aspect);
