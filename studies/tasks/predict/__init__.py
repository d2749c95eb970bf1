"""Predict what each respondent answered, from who they are."""

from doxa.studies.tasks.predict.task import Predict

TASK = Predict
