-- One row per pair of a study's variables, both ways round: how strongly people's answers to them
-- go together.
--
-- a: One variable.
-- b: The other.
-- cramers_v: Cramér's V, uncorrected and unweighted. Null if either variable is constant.
-- n: The number of units that have both.
-- shortcut: Whether `corrected_v` reaches the study's `shortcut_threshold`.
-- corrected_v: V after Bergsma's correction for the part that noise alone would give.
create view associations as
select * exclude (provisional) from settled('store.associations');
