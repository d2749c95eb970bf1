-- One row per run and unit: the rows of `store.units`, with the weight that every figure must use.
-- Under `precision` that is the survey's weight over the unit's chance of being asked (Horvitz and
-- Thompson, 1952), and null for a unit outside the rounds that have ended.
create macro weighted_units() as table
select u.* replace (case when c.unit is null then weight else weight / chance end as weight)
from store.units as u
left join store.chances as c on c.run = u.run and c.unit = u.unit;
