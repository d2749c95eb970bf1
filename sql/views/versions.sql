-- One row per run: the Doxa that asked it, and the rules behind its answers and figures. They stay
-- as they are until `doxa rescore` replaces them by today's.
--
-- asked_by: The versions under which it was asking, in order.
-- scored_by: The version that read its replies and computed its figures.
-- code_digest: A hash of the code that read its replies and fitted its baselines. Null for 0.1.0.
-- definitions_digest: A hash of `definitions`. Null for 0.1.0.
-- definitions: The SQL of the macros that computed its figures. Null for 0.1.0.
create view versions as
select run, study, asked_by, scored_by, code_digest, definitions_digest, sql as definitions
from store.versions
join store.runs using (run)
-- Two runs that are rescored at once may each store the same text.
left join (select distinct on (digest) * from store.definitions) on digest = definitions_digest;
