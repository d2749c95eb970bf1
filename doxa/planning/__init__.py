"""From a study file to a run that the daemon can start, at a cost that its user has seen."""
