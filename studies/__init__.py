"""Study files, survey data, prompts, reply parsing and baselines. Uses no network."""
