-- One row per arm and question: how many respondents no model can tell from someone who answered
-- otherwise. It counts all kept respondents with a true answer, sampled or not.
--
-- share: The weighted share whose persona equals that of a respondent with a different answer.
create view twins as
select * exclude (provisional) from settled('store.twins');
