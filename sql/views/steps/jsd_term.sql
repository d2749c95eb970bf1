-- One option's part of the Jensen-Shannon divergence, in bits, between the shares p and q.
create macro jsd_term(p, q) as
case when p > 0 then p * log2(2 * p / (p + q)) / 2 else 0 end
+ case when q > 0 then q * log2(2 * q / (p + q)) / 2 else 0 end;
