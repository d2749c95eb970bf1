-- One row per series, subgroup, unit and metric of the confusion matrix: Cohen's kappa, and
-- auc_hard, the mean over the true classes of (sensitivity + specificity) / 2.
--
-- Higher is better: kappa, auc_hard
create macro agreement(cases) as table
with class_cases as not materialized (from query_table(cases) where option > 0),

class_margins as (
    select
        series, subgroup, option,
        sum(weight) as total,
        sum(weight * observed) / total as actual,
        sum(weight * drawn) / total as chosen,
        sum(weight * drawn * observed) / total as hits,
        min(observed) < max(observed) as varies
    from class_cases
    group by series, subgroup, option
),

class_rates as materialized (
    select
        *,
        case when varies then hits / actual end as sensitivity,
        case when varies then (chosen - hits) / (1 - actual) end as false_alarms,
        sum(actual * chosen) over cell as chance,
        case when chance < 1 - 1e-12 then (sum(hits) over cell - chance) / (1 - chance) end
            as kappa,
        count(*) filter (varies) over cell as classes,
        avg((1 + sensitivity - false_alarms) / 2) over cell as auc_hard
    from class_margins
    window cell as (partition by series, subgroup)
),

unit_influences as (
    select
        series, subgroup, unit, stratum, cluster,
        any_value(kappa) as kappa,
        any_value(auc_hard) as auc_hard,
        sum(weight / total / (1 - chance) * (
            drawn * observed - hits
            - (1 - kappa) * (drawn * actual + observed * chosen - 2 * actual * chosen)
        )) as on_kappa,
        sum(weight / total / (2 * classes) * (
            observed * (drawn - sensitivity) / actual
            - (1 - observed) * (drawn - false_alarms) / (1 - actual)
        )) as on_auc
    from class_cases
    left join lookup('class_rates') using (series, subgroup, option)
    group by series, subgroup, unit, stratum, cluster
)

select
    series, subgroup, unit, stratum, cluster, metric, lowest,
    1.0 as highest,
    case when metric = 'kappa' then kappa else auc_hard end as value,
    case when metric = 'kappa' then on_kappa else on_auc end as influence
from unit_influences, (values ('kappa', -1.0), ('auc_hard', 0.0)) as metrics (metric, lowest);
