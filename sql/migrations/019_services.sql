-- How a hosted request was sent and served, where the service had a say in it.
alter table store.calls add column sent_as varchar;

-- Whether Doxa cancelled the batch, or has told its user that someone else did.
alter table store.batches add column cancelled boolean default false;
