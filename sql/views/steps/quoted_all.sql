-- A question's name beside the row over all questions: one that is itself named all is in quotes.
create macro quoted_all(question) as
case when question = 'all' then '"all"' else question end;
