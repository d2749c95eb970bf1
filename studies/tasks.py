"""The tasks, by the name that a study file gives."""

from doxa.studies.images import Images
from doxa.studies.predict.task import Predict
from doxa.studies.ratings.task import Ratings
from doxa.studies.task import Task

TASKS: dict[str, type[Task]] = {"predict": Predict, "ratings": Ratings, "images": Images}
