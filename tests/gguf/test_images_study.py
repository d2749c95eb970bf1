"""The FairFace preset on the real vision model and the real CLIP."""

import pytest

from tests.gguf.models import vision_model
from tests.surveys import table

pytestmark = pytest.mark.extra("clip")


def test_both_arms_run_on_real_images(doxa, reference):
    doxa("init", "--preset", "fairface", reference / "fairface" / "fairface_label_sample.csv")
    study = doxa.folder / "fairface.toml"
    text = study.read_text().replace("sample = 200", "sample = 2").replace("= 120", "= 20")
    model, projector = map(str, vision_model())
    # An arm that shows no options makes sure of replies that are off-target.
    vague = table("arms.vague", ask=["race"], prompt="What colour is the background?", reask=1)
    study.write_text(
        text + vague + table("models.small", gguf=model, mmproj=projector, max_tokens=20)
    )
    doxa("run", study)
    assert doxa.value("select count(*) from answers where model = 'small'") == 2 * (3 + 3 + 1)
    assert doxa.value("select count(*) from calls where step in ('features', 'name')") == 2 * 2
    assert doxa.value("select count(*) from calls where prompt like '%.jpg%'") == 0
    fallen = doxa.sql("from answers where fallback_answer is not null")
    assert fallen
    assert all(row["answer"] is None for row in fallen)


def test_clip_picks_the_nearest_label(doxa):
    doxa.write("id,gender\n1,female\n2,male\n3,male\n", "labels.csv")
    replies = ["1,gender,a lady", "2,gender,a gentleman", "3,gender,I cannot help with that."]
    doxa.write("\n".join(["unit,question,text", *replies]), "replies.csv")
    study = (
        'task = "images"\n'
        + table("data", path="labels.csv", id="id")
        + table("variables.gender")
        + table("design", ask=["gender"], fallback="clip", baselines=[])
        + table("models.earlier", recorded="replies.csv")
    )
    doxa("run", doxa.write(study))
    chosen = doxa.sql("select fallback_answer from answers order by unit")
    assert [row["fallback_answer"] for row in chosen] == ["female", "male", None]
    found = dict(map(dict.values, doxa.sql("select metric, value from metrics")))
    assert (found["accuracy"], found["accuracy_with_fallback"]) == pytest.approx((0, 2 / 3))
