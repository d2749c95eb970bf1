-- The rows of `variants` for one run, and as variant 0 the means that `metrics` takes over.
--
-- Stored in: variants
-- Only if: variants > 1
create macro variants_of(run_number) as table
with figures as (
    select
        *,
        -- A sampling interval on a new question would make it look like a poll.
        case when not is_new then half_width(se, df, n) end as margin,
        case when se > 1e-9 then value * (1 - value) / se ^ 2 else n end as effective_n,
        -- Wilson's interval is for counts. A mean of probabilities is far more precise.
        share and not (is_new or metric = 'share' and stated) as is_count
    from variant_figures(run_number)
    join series(run_number) using (series)
    join (select variable, is_new from store.variables where run = run_number) using (variable)
    where pooled is null
)

select
    model, condition, question, variant,
    metric || suffix as metric,
    label as option,
    value,
    case when df > 0 and not is_new then se end as se,
    case
        when is_count then wilson(value, effective_n, -t95(df))
        when margin is not null then greatest(value - margin, lowest, if(share, 0, null))
    end as low,
    case
        when is_count then wilson(value, effective_n, t95(df))
        when margin is not null then least(value + margin, highest, if(share, 1, null))
    end as high,
    n
from figures
left join option_labels(run_number) using (variable, option)
order by series, variant;
