"""Predict what each respondent answered, from who they are."""

from doxa.studies.predict.task import Predict

TASK = Predict
