-- One row per model, condition and subgroup of a ratings study. Each cell counts once, and
-- intervals are over cells. See Simmons and Savinov (2024), equations 1 and 2.
--
-- error: The absolute error of the ratings that were not shown, averaged over each table, then
--     over a cell's tables, then over the subgroup's cells. The interval is for this.
-- noise_floor: The error that would be left to a model that knew every true mean and made the
--     best use of the shown ratings, as a cell's mean rests on few respondents.
-- excess_mse: The squared error less the variance behind that floor. Compare subgroups on this.
-- excess_low: The lower end of the 95% interval of `excess_mse`.
-- excess_high: Its upper end.
-- answer_rate: The share of the ratings asked for that could be read. Only those have an error.
-- cells: The number of cells behind the error.
create view fidelity as
with figures as (
    select
        run, study, model, condition, group_by, group_value,
        min(value) filter (metric = 'mae') as error,
        min(low) filter (metric = 'mae') as low,
        min(high) filter (metric = 'mae') as high,
        min(value) filter (metric = 'noise_floor') as noise_floor,
        min(value) filter (metric = 'excess_mse') as excess_mse,
        min(low) filter (metric = 'excess_mse') as excess_low,
        min(high) filter (metric = 'excess_mse') as excess_high,
        min(value) filter (metric = 'answer_rate') as answer_rate,
        coalesce(min(n) filter (metric = 'mae'), 0) as cells,
        is_small(cells) as small,
        provisional
    from settled('store.metrics')
    where question = 'all' and run in (select run from store.runs where pooled)
    group by run, study, model, condition, group_by, group_value, provisional
)

from with_levels('figures');
