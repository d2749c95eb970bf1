-- A study outlasts its edits: its runs share one budget, and reuse each other's replies.

-- The study's first run. Before this migration a study was known by its name alone.
alter table store.runs add column lineage integer;
-- The first of the runs that share its budget. Only --fresh starts another account.
alter table store.runs add column account integer;
-- Whether it was asked for with --fresh, or took the place of such a run that was unfinished.
alter table store.runs add column fresh boolean;
alter table store.runs add column submitted_at timestamp;  -- when its study file was last run
alter table store.runs add column terms varchar;  -- JSON: the cost that its user was shown
alter table store.runs add column heading double;  -- the dollars foreseen, if they paused it

update store.runs set
    lineage = earlier.lineage, account = earlier.account,
    fresh = runs.epoch = runs.run, submitted_at = created_at
from (
    select
        run,
        min(run) over (partition by study) as lineage,
        min(run) over (partition by study, epoch) as account
    from store.runs
) as earlier
where earlier.run = runs.run;

-- One row per account that has had a budget or a doubt: what it may owe beyond store.calls.
create table store.accounts (
    account integer not null,
    doubt double not null,  -- the worst case of requests that went out and whose cost never came
    ceiling double not null  -- no more than this can have been billed; 0 after a clean stop
);

insert into store.accounts
select account, sum(greatest(doubt, ceiling - coalesce(spent, 0))), 0
from store.spending
join store.runs using (run)
left join (select run, sum(cost) as spent from store.calls group by run) using (run)
group by account;

drop table store.spending;

-- One row per deleted run of a study that cost something, since deleting it brings no money back.
create table store.deleted_runs (
    lineage integer not null,
    account integer not null,
    epoch integer not null,
    marks varchar[] not null,  -- hashes by which its study is known again
    cost double not null
);

alter table store.batches add column account integer;
update store.batches set account = runs.account from store.runs where runs.run = batches.run;

-- A request is asked again if its reply was cut short under another cap, or came from another
-- model. So `request` is what is looked up, and `key` names one reply: the first has both the same.
alter table store.calls add column request varchar;
update store.calls set request = key;
-- The model's setting, or 0 for none. Null for older replies, whose `request` includes it.
alter table store.calls add column max_tokens integer;
