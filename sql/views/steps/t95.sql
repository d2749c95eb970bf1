-- How many standard errors a 95% interval reaches to each side. This is t_quantile(1.96, df) with
-- its constants worked out, and the exact values where the series is poor.
create macro t95(df) as
case
    when df = 1 then 12.7062
    when df = 2 then 4.3027
    when df > 2 then 1.959964 + (2.372271 + (2.822499 + (2.555850 + 1.589534 / df) / df) / df) / df
end;
