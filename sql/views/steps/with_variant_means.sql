-- The metrics in the table that `figures` names. In a study with variants, one for everyone gives
-- way to its mean over them: pooled, answers to different prompts would not rank people alike.
create macro with_variant_means(figures, run_number) as table
select
    f.* replace (
        case when m.run is null then f.value else m.value end as value,
        case when m.run is null then f.se else m.se end as se,
        case when m.run is null then f.low else m.low end as low,
        case when m.run is null then f.high else m.high end as high
    )
from query_table(figures) as f
left join (select *, 'all' as group_by from store.variants where run = run_number and variant = 0) as m
    using (model, condition, question, group_by, metric);
