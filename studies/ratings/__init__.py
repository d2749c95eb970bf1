"""The ratings task: a model fills in the mean ratings of demographic cells."""
