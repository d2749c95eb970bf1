-- One row per judged series, unit and option of `misses`, in points of the range.
--
-- predicted_square: The mean square of one answer. That of a share's 0 or 1 is the share itself.
create macro scaled_cases(run_number) as table
select
    series, unit, option,
    p.predicted / scale as predicted,
    observed / scale as observed,
    case when option > 0 then p.predicted else (p.predicted ^ 2 + spread) / scale ^ 2 end
        as predicted_square
from predictions(run_number) as p
join (select series, option, scale from misses(run_number) where subgroup = 0)
    using (series, option)
where observed is not null;
