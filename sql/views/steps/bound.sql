-- An end of an aspect's interval, z standard errors from its estimate: the lower one if z < 0.
--
-- The root of a sum of squared misses is about normal around `centre`, whether the true miss is
-- large or nil. `slack` is the part of its square that noise explains. An estimate below that is
-- luck, and must not pull the upper end down.
create macro bound(form, centre, sigma, slack, z) as
case
    when sigma is null then null
    when form = 'plain' then centre + z * sigma
    when form = 'root' then sqrt(greatest(centre + z * sigma, 0))
    when z > 0 then sqrt((greatest(centre, sqrt(slack)) + z * sigma) ^ 2 - slack)
    else sqrt(greatest(greatest(centre + z * sigma, 0) ^ 2 - slack, 0))
end;
