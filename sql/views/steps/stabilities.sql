-- One row per row of `scorecard` that has conclusions under variants: the least stable of them.
-- The question `all` speaks for every question, and the aspect `wording` for every claim.
create macro stabilities(run_number) as table
select
    model, condition, asked as question, aspect,
    arg_max(across_variants, list_position(['holds', 'unclear', 'flips'], across_variants))
        as across_variants
from store.conclusions,
    unnest([claim, 'wording']) as aspects (aspect),
    unnest([quoted_all(question), 'all']) as questions (asked)
where run = run_number
group by model, condition, asked, aspect;
