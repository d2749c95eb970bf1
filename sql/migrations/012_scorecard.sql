-- What the scorecard needs. A run from before this gets one when it is scored again.
alter table store.runs add column tolerance double default 0.05;
-- Whether its written replies are draws, and not its likeliest answers.
alter table store.models add column sampled boolean default true;
update store.models set sampled = false
from (
    select
        run,
        unnest(json_keys(prepared, '$.study.models')) as model,
        unnest(json_extract(prepared, '$.study.models.*')) as settings
    from store.runs
) as asked
where asked.run = models.run and asked.model = models.model
    and try_cast(settings ->> 'temperature' as double) = 0;
-- The ends of a number's range, if the study gives them.
alter table store.variables add column lowest double;
alter table store.variables add column highest double;
-- The degrees of freedom of a row's standard errors.
alter table store.distributions add column df integer;

-- The stored rows of the view `scorecard`, which explains the columns.
create table store.scorecard (
    run integer not null,
    model varchar not null,
    condition integer not null,
    question varchar not null,
    aspect varchar not null,
    value double,
    low double,
    high double,
    grade varchar,
    direction varchar,
    option varchar,
    group_by varchar,
    ratio double,
    predicted double,
    reference double,
    flagged boolean,
    needed integer,
    rank integer,
    contest integer,
    span double,
    n integer
);
