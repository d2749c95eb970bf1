-- What a run may owe beyond the costs in store.calls.

-- One row per run that has had a budget or a doubt.
create table store.spending (
    run integer not null,
    doubt double not null,  -- the worst case of requests that went out and whose cost never came
    ceiling double not null  -- no more than this can have been billed; 0 after a clean stop
);

-- One row per batch at a vendor whose results are not yet stored.
create table store.batches (
    run integer not null,
    model varchar not null,
    name varchar not null,  -- ours, written before the batch is submitted
    batch_id varchar,  -- the vendor's; null until it confirms
    service varchar not null,  -- the address and the model's name there
    keys varchar[] not null,
    worst double not null,  -- the most that it can cost
    created_at timestamp not null
);
