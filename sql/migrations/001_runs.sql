-- Runs, the human data they need, replies and answers. Users read the views, not these tables.
create schema store;

create sequence store.run_numbers;

-- One row per run.
create table store.runs (
    run integer not null,
    study varchar not null,
    task varchar not null,
    identity varchar not null,  -- hash of all that can change an answer
    epoch integer not null,
    status varchar not null,  -- running, paused, cancelled, complete or incomplete
    reason varchar,  -- why it is paused
    created_at timestamp not null,  -- UTC, like every time here
    finished_at timestamp,
    cap_raises integer not null,  -- how often a retry has raised the output cap
    shortcut_threshold double not null,
    prepared varchar not null,  -- JSON: the study, its variables, file hashes and exclusions
    budget double  -- dollars
);

-- One row per run and input table, as Parquet: a run outlives its source files.
create table store.inputs (run integer not null, name varchar not null, parquet blob not null);

-- One row per run and model, baselines too.
create table store.models (
    run integer not null,
    model varchar not null,
    position integer not null,
    planned bigint not null  -- trials
);

-- One row per run and variable.
create table store.variables (
    run integer not null,
    variable varchar not null,
    position integer not null,
    label varchar not null,
    options varchar[],  -- in the study's order; null for a number
    ordered boolean not null,
    topic varchar,
    mutability varchar
);

-- One row per run, arm and question asked in it.
create table store.arms (
    run integer not null,
    arm varchar not null,
    position integer not null,  -- the arm's
    question varchar not null,
    persona varchar[] not null,  -- the variables that its prompts show
    answer varchar not null  -- probabilities, text or distribution
);

-- One row per run and unit that `where` kept, asked or not.
create table store.units (
    run integer not null,
    unit varchar not null,
    weight double not null,  -- 1 where the study has none
    stratum integer not null,  -- 0 where the study has none
    cluster integer not null,  -- unique across strata; each unit is one where the study has none
    size integer not null,  -- respondents in the unit: 1, except for a cell
    labelled boolean  -- whether it is in the declared random subsample; null if there is none
);

-- One row per run and stratum of the whole file, since `where` and `sample` select domains.
create table store.strata (
    run integer not null,
    stratum integer not null,
    clusters integer not null
);

-- One row per run, unit and variable that is not missing: what people said.
create table store.truths (
    run integer not null,
    unit varchar not null,
    variable varchar not null,
    label varchar,  -- for a class
    value double  -- for a number
);

-- One row per run, unit and subgroup it belongs to, ('all', 'all') included.
create table store.members (
    run integer not null,
    unit varchar not null,
    group_by varchar not null,  -- a variable, or several joined by ' x '
    group_value varchar not null,
    position integer not null  -- the subgroup's place among those of its group_by
);

-- One row per request sent. With no error it is the reply to its key, which any run may use and
-- which never changes. The columns from run to try name the trial that caused it.
create table store.calls (
    key varchar not null,
    run integer not null,
    model varchar not null,
    trial bigint not null,
    arm varchar not null,
    unit varchar not null,
    question varchar,
    step varchar not null,
    try integer not null,
    sent_at timestamp not null,
    prompt varchar not null,  -- JSON: a list of role and content, and an image's hash
    error varchar,
    text varchar,
    probabilities double[],  -- in the order in which the request gave its options
    finish varchar,  -- stop, length or refusal
    served_model varchar,
    input_tokens integer,
    output_tokens integer,
    cached_tokens integer,
    cost double
);

-- One row per reply that a finished trial used.
create table store.links (
    run integer not null,
    model varchar not null,
    trial bigint not null,
    step varchar not null,
    try integer not null,
    key varchar not null
);

-- One row per finished trial and question asked. A trial has the same number under every model.
create table store.answers (
    run integer not null,
    model varchar not null,
    trial bigint not null,
    arm varchar not null,
    known integer not null,
    examples integer not null,
    repeat integer not null,  -- from 1
    unit varchar not null,
    question varchar not null,
    status varchar not null,  -- ok, off_target, refused, empty, truncated or failed
    answer varchar,  -- the option chosen, or the most probable one
    value double,  -- the number given
    probabilities double[],  -- in the order of variables.options; they sum to 1
    option_mass double,  -- the probability that fell on the options, before scaling to 1
    order_effect double,  -- total variation distance between forward and reversed options
    reversed boolean,  -- for text: whether the first option was shown after the last
    fallback_answer varchar,
    fallback_value double,
    truth_variance double  -- for a cell: the sampling variance of its mean, given ratings shown
);
