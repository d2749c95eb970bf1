-- The metrics in the table that `figures` names. In a study with variants, one for everyone gives
-- way to its mean over them: pooled, answers to different prompts would not rank people alike.
create macro with_variant_means(figures, run_number) as table
select
    f.* replace (
        if(m.run is null, f.value, m.value) as value,
        if(m.run is null, f.se, m.se) as se,
        if(m.run is null, f.low, m.low) as low,
        if(m.run is null, f.high, m.high) as high
    )
from query_table(figures) as f
left join (select *, 'all' as group_by from store.variants where run = run_number and variant = 0) as m
    using (model, condition, question, group_by, metric);
