-- One row per model and metric: how well many predicted effects agree with people's.
--
-- `effect_table` names a table with one row per effect, and the columns model, study, question,
-- people, people_se and predicted, all effects being on one scale. Intervals are by the jackknife.
-- Effects of one experiment share their respondents, so it leaves out whole studies if there are
-- five, or else whole questions if there are five, or else single effects.
create macro score_effects(effect_table) as table
with given as (
    select model, study, question, people as e, people_se as s, predicted as p
    from query_table(effect_table)
    where people + people_se + predicted is not null
),

blocked as (
    select
        *,
        case
            when count(distinct study) over own >= 5 then dense_rank() over (own order by study)
            when count(distinct (study, question)) over own >= 5
                then dense_rank() over (own order by study, question)
            else row_number() over (own order by study, question, e, p)
        end as block
    from given
    window own as (partition by model)
),

-- Each block has a row, and all of them together have one whose block is null.
sums as (
    select
        model, block,
        count(*) as k, sum(e) as e, sum(p) as p, sum(e * e) as ee, sum(p * p) as pp,
        sum(p * e) as pe, sum(s * s) as ss,
        -- A predicted 0 takes no side, and gets the half that a coin would.
        sum((1 + sign(round(p, 12)) * sign(round(e, 12))) / 2) as agreeing
    from blocked
    group by grouping sets ((model), (model, block))
),

samples as (
    from sums where block is null
    union all
    select
        model, part.block, whole.k - part.k, whole.e - part.e, whole.p - part.p,
        whole.ee - part.ee, whole.pp - part.pp, whole.pe - part.pe, whole.ss - part.ss,
        whole.agreeing - part.agreeing
    from (from sums where block is null) as whole
    join (from sums where block is not null) as part using (model)
),

moments as (
    select
        *,
        case when k > 2 then (pe - p * e / k) / (k - 1) end as covariance,
        case when pp - p * p / k > 1e-14 then (pp - p * p / k) / (k - 1) end as p_variance,
        case when ee - e * e / k > 1e-14 then (ee - e * e / k) / (k - 1) end as e_variance,
        abs(pp - 2 * pe + ee) / k as squared_error
    from samples
    where k > 0
),

-- Each on the scale on which its interval is taken.
figures as (
    select
        model, block, k, metric,
        case metric
            when 'r' then atanh(0.999999999 * covariance / sqrt(p_variance * e_variance))
            when 'adjusted_r' then case
                when e_variance > ss / k then covariance / sqrt(p_variance * (e_variance - ss / k))
            end
            when 'slope' then covariance / p_variance
            when 'rmse' then squared_error
            when 'adjusted_rmse' then squared_error - ss / k
            when 'no_effect_rmse' then ee / k
            when 'gain' then 1 - squared_error * k / nullif(ee, 0)
            when 'sign_agreement' then agreeing / k
        end as figure
    from moments
    cross join (
        select unnest([
            'r', 'adjusted_r', 'slope', 'rmse', 'adjusted_rmse', 'no_effect_rmse', 'gain',
            'sign_agreement'
        ]) as metric
    )
),

jackknifed as (
    select
        model, metric,
        max(figure) filter (block is null) as centre,
        max(k) as effects,
        count(block) as blocks,
        case
            when blocks >= 5 and count(figure) = blocks + 1
                then sqrt((blocks - 1) * var_pop(figure) filter (block is not null))
        end as sigma
    from figures
    group by model, metric
),

ends as (
    select *, centre + side * t95(blocks - 1) * sigma as reached
    from jackknifed
    cross join (values (-1), (1)) as sides (side)
    union all by name
    select *, 0 as side, centre as reached from jackknifed
),

unscaled as (
    select
        model, metric, effects, side,
        case
            when reached is null then null
            when metric = 'r' then tanh(reached)
            when metric = 'adjusted_r' then least(greatest(reached, -1), 1)
            when metric like '%rmse' then sqrt(greatest(reached, 0))
            when metric = 'gain' then least(reached, 1)
            when metric = 'sign_agreement' then wilson(
                centre,
                least(centre * (1 - centre) / nullif(round(sigma, 9), 0) ^ 2, effects),
                side * 1.959964
            )
            else reached
        end as figure
    from ends
)

select
    model, metric,
    max(figure) filter (side = 0) as value,
    max(figure) filter (side = -1) as low,
    max(figure) filter (side = 1) as high,
    cast(effects as integer) as n
from unscaled
group by model, metric, effects
order by model, metric;
