-- One row per model, arm, grid point, subgroup and grid of a ratings study: what showing more
-- gains over the smallest count on that grid, with the other grid held fixed. Paired on cells.
--
-- more: The grid that grows: `known` or `examples`.
-- fewest: The count that is compared with.
-- error_before: The fidelity error at that count.
-- error: The fidelity error at this grid point.
-- gain: `error_before` less `error`, so that above 0 is better. The interval is for this.
-- effect: `helps`, `hurts` or `unclear`, at 5% for all the subgroups of a comparison together
--     (Bonferroni). The row for everyone is tested alone. Null for a small subgroup.
-- cells: The number of cells with an error at both counts.
create view gains as
with paired as (
    select
        *,
        group_by = 'all' as everyone,
        count(*) filter (not small)
            over (partition by run, model, arm, known, examples, kind, everyone) as tests
    from comparisons
    where kind in ('known', 'examples') and metric = 'mae' and question = 'all'
        and run in (select run from store.runs where task = 'ratings')
),

tested as (
    select
        *,
        case
            when everyone then high - difference
            when not small then t_quantile(normal_quantile(0.025 / tests), n - 1) * se
        end + 1e-9 as reach
    from paired
)

select
    run, study, model, arm, known, examples, group_by, group_value,
    kind as more,
    cast(other as integer) as fewest,
    other_value as error_before,
    value as error,
    -difference as gain,
    -tested.high as low,
    -tested.low as high,
    case
        when difference < -reach then 'helps'
        when difference > reach then 'hurts'
        when reach is not null then 'unclear'
    end as effect,
    n as cells,
    small,
    provisional
from tested;
