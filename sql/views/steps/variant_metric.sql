-- A figure's name in the views on variants, where each option's share is a metric of its own.
create macro variant_metric(metric, option) as concat_ws(' of ', metric, option);
