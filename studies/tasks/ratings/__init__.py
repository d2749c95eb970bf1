"""The ratings task: a model fills in the mean ratings of demographic cells."""

from doxa.studies.tasks.ratings.task import Ratings

TASK = Ratings
