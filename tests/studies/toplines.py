"""Pew's published results, beside the shares that Meister et al. recorded from GPT-4."""

STUDY = """\
[data]
shares = "{folder}/human_counts.csv"
where = "letter is not null"

[models.stated]
recorded = "{folder}/model_shares.csv.gz"
columns = {{ option = "letter", probability = "model_share" }}
where = "model = 'gpt-4' and steering = 'task1' and method = 'express_distribution'"

[models.logprobs]
recorded = "{folder}/model_shares.csv.gz"
columns = {{ option = "letter", probability = "model_share" }}
where = "model = 'gpt-4' and steering = 'task1' and method = 'model_logprobs'"
"""


def toplines(_folder, reference):
    return STUDY.format(folder=reference / "toplines")
