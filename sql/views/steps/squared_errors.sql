-- One row per series and subgroup: the squared error that sampling noise does not explain.
-- A respondent's answer is one draw from their subgroup, so there the error is that of the
-- subgroup's shares or mean. A cell or an image has a truth of its own, and so an error.
--
-- size: What is compared between subgroups, on a scale where its error is about normal.
-- variance: The sampling variance of `size`, or a bound on it.
create macro squared_errors(run_number) as table
with shares as (
    select *, brier_factor(max(position) over (partition by question)) as factor
    from store.distributions as d
    where run = run_number and option is not null
        and not splits_by_answer(run_number, d.group_by, d.question)
)

select
    model, condition, question, group_by, group_value, n,
    any_value(df) as df,
    any_value(weight) as weight,
    sum(factor * (difference ^ 2 - se ^ 2)) as excess_mse,
    sqrt(sum(factor * difference ^ 2)) as size,
    sum(factor * se ^ 2) as variance
from shares
where truth_of(run_number) = 'answer'
group by all
union all
select
    model, condition, question, group_by, group_value, n, n - 1, weight,
    case when metric = 'accuracy' then 1 - value else value end as excess_mse,
    excess_mse as size,
    se ^ 2 as variance
from store.metrics
join store.runs using (run)
where run = run_number
    and case
        when pooled then metric = 'excess_mse'
        else truth <> 'answer' and metric in ('accuracy', 'mse')
    end;
