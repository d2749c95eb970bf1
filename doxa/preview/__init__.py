"""What a study would do, as `doxa plan` and `doxa.plan` show it."""
