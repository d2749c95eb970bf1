-- One row per run and condition, with the columns by which the public views name it. Three factors
-- were promised columns of their own, and every other goes into `levels`.
create view condition_columns as
select
    run,
    condition,
    any_value(level) filter (factor = 'arm') as arm,
    coalesce(cast(any_value(level) filter (factor = 'known') as integer), 0) as known,
    coalesce(cast(any_value(level) filter (factor = 'examples') as integer), 0) as examples,
    coalesce(
        string_agg(factor || '=' || level, ', ' order by position)
            filter (factor not in ('arm', 'known', 'examples')),
        ''
    ) as levels
from store.levels
join store.factors using (run, factor)
group by run, condition;
