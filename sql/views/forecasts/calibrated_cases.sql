-- The rows of the table that `cases` names, as in forecast_cases(), each with its share or mean
-- corrected for two steady distortions:
--
--     calibrated = even + share_slope (centre - even) + gap_slope (predicted - centre)
--
-- `centre` is the model's figure for everyone, or with none the mean of its subgroups', and `even`
-- gives all options the same share. The slopes are least squares over the other answered questions
-- of the same kind. No question is in its own fit, so its miss is that of a true forecast.
--
-- share_slope: Below 1 for a model that is too sure. Null for a number, whose mean it leaves alone.
-- gap_slope: Below 1 for a model whose gaps are too wide.
-- Only if: has_new
create macro calibrated_cases(cases) as table
with centred as (
    select
        *,
        position = 0 as is_number,
        coalesce(max(predicted) filter (group_by = 'all') over own, avg(predicted) over own)
            as centre,
        coalesce(max(truth) filter (group_by = 'all') over own, avg(truth) over own) as true_centre,
        max(position) over (partition by model, condition, question) as choices
    from query_table(cases)
    window own as (partition by model, condition, question, position)
),

parted as materialized (
    select *, case when is_number then centre else 1 / choices end as even from centred
),

products as (
    select
        model, condition, is_number, question,
        -- Means, so that a question counts once however many options and subgroups it has.
        coalesce(avg((centre - even) * (true_centre - even)), 0) as share_product,
        coalesce(avg((centre - even) ^ 2) filter (truth is not null), 0) as share_square,
        coalesce(avg((predicted - centre) * (truth - true_centre) / span ^ 2) filter (is_gap), 0)
            as gap_product,
        coalesce(avg(((predicted - centre) / span) ^ 2) filter (is_gap), 0) as gap_square
    from (select *, truth is not null and not small and group_by <> 'all' as is_gap from parted)
    group by model, condition, is_number, question
),

fits as (
    select
        model, condition, question,
        -- What is left of a constant, after its mean is taken off, is rounding error.
        (sum(share_product) over peers - share_product)
            / nullif(round(sum(share_square) over peers - share_square, 12), 0) as share_fit,
        (sum(gap_product) over peers - gap_product)
            / nullif(round(sum(gap_square) over peers - gap_square, 12), 0) as gap_fit
    from products
    window peers as (partition by model, condition, is_number)
),

-- A model that runs against people is ignored, not reversed. One that hardly varies would have
-- its noise blown up without the upper limit.
slopes as (
    select
        model, condition, question,
        case when share_fit is not null then least(greatest(share_fit, 0), 3) end as share_slope,
        case when gap_fit is not null then least(greatest(gap_fit, 0), 3) end as gap_slope
    from fits
),

moved as (
    select
        *,
        least(greatest(
            even + coalesce(share_slope, 1) * (centre - even)
            + coalesce(gap_slope, 1) * (predicted - centre),
            lowest
        ), highest) as clipped
    from parted
    join slopes using (model, condition, question)
)

select
    * exclude (centre, true_centre, choices, even, clipped),
    case
        when is_number then clipped
        else clipped / sum(clipped) over (partition by model, condition, question, group_by, group_value)
    end as calibrated
from moved;
