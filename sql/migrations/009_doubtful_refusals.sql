-- Doxa 0.1.0 took any error with a word such as "flagged" for a filter's refusal, and kept no
-- message to judge it by. Such a row stays with the runs that used it, but under a new key: no
-- other run reuses it, and `doxa retry` asks again. None of them was paid for.
update store.calls set key = 'doubtful-' || key, request = 'doubtful-' || request
where finish = 'refusal' and text = '' and served_model is null and input_tokens = 0 and cost = 0;

update store.links set key = 'doubtful-' || key
where 'doubtful-' || key in (select key from store.calls);
