"""Runs while they are active: their lanes, baselines and figures."""
