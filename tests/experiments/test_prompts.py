"""What an experiment shows the model, and the studies that are refused."""

from collections import Counter

import polars as pl
import pytest
from PIL import Image

from doxa.adapters.types import Reply
from doxa.errors import InputError
from doxa.studies.design.trials import Traits
from tests.experiments.studies import FRAME, MODEL, RATING, prepared
from tests.studies.dialogues import conduct, text, trials
from tests.surveys import table

PEOPLE = {
    "frame": ["gain", "control", "loss", "gain", "control", "loss"],
    "sex": ["f", "m"] * 3,
    "price": [5.0, 7.5, None, 5, 5, 5],
    "y": [1, 2, 3, 4, 5, 6],
    "person": [1, 1, 2, 2, 3, 3],
}
VARIABLES = {"frame": FRAME, "sex": {}, "price": {"range": [0, 10]}, "y": RATING}
DESIGN = {"persona": ["sex"], "ask": ["y"], "treatments": ["frame"]}
NEW = {"frame": FRAME | {"new": True}, "y": RATING | {"new": True}}


@pytest.fixture
def make(tmp_path):
    def make(variables=None, people=None, **keys):
        people = PEOPLE | (people or {})
        return prepared(tmp_path, people, VARIABLES | (variables or {}), **DESIGN | keys)

    return make


def asks(bundle, unit="1"):
    own = (trial for trial in trials(bundle.task) if trial.unit["_unit"] == unit)
    return [conduct(bundle.task, trial, lambda ask: Reply("1"))[0][-1] for trial in own]


def prompts(bundle, unit="1"):
    """The last turn of each, up to its instruction."""
    return [ask.request.messages[-1].content.split(" Answer")[0] for ask in asks(bundle, unit)]


def test_each_person_is_asked_under_every_condition_and_their_own_shows_nowhere(make):
    stimuli = "", "You would gain.\n\n", "You would lose.\n\n"
    expected = [f"Sex: f.\n\n{shown}How much?" for shown in stimuli]
    bundle = make()
    assert prompts(bundle, "1") == prompts(bundle, "3") == prompts(bundle, "5") == expected


def test_treatments_cross_and_the_first_value_shown_is_the_reference(make):
    frame = {"shows": dict(reversed(FRAME["shows"].items()))}
    source = {"values": {1: "friend", 2: "doctor"}, "says": "A {} says so."}
    variables = {"frame": frame, "source": source}
    bundle = make(variables, {"source": [1, 2] * 3}, treatments=["frame", "source"])
    assert len(set(prompts(bundle))) == 6
    assert prompts(bundle)[1] == "Sex: f.\n\nYou would lose.\n\nA doctor says so.\n\nHow much?"
    assert bundle.task.measures["frame"].options == ("loss", "gain", "control")


def test_bare_codes_are_levels_and_people_with_none_are_left_out(make):
    frame = {"shows": {"1": "One.", "0": "Zero."}}
    bundle = make({"frame": frame}, {"frame": [0.0, 1.0, None, 1.0, 0.0, 1.0]})
    assert bundle.task.measures["frame"].options == ("1", "0")
    assert bundle.prepared.audit.dropped == {'have no value of the treatment "frame"': 1}


def test_a_question_takes_the_stimulus_and_the_persons_own_price(make):
    shows = {"control": "it", "gain": "a gain of {{ price }}", "loss": "a loss"}
    question = {"question": "Is {{frame}} worth ${{ price }}?"}
    bundle = make({"frame": {"shows": shows}, "y": RATING | question})
    assert prompts(bundle, "2")[:2] == [
        "Sex: m.\n\nIs it worth $7.5?",
        "Sex: m.\n\nIs a gain of 7.5 worth $7.5?",
    ]
    assert not prompts(bundle, "3")
    assert bundle.task.notes() == {'lack price, and are not asked "y"': 1}
    assert bundle.task.also_shown("y") == ["frame", "price"]


def test_braces_in_a_persons_value_stay_text_and_need_no_treatment(make):
    variables = {"frame": {}, "y": RATING | {"question": "You saw {{ frame }}?"}}
    bundle = make(variables, {"frame": ["{{ y }}", "b"] * 3}, treatments=[])
    assert prompts(bundle) == ["Sex: f.\n\nYou saw {{ y }}?"]


def test_a_studys_own_templates_place_the_stimulus(make):
    bundle = make(system="Read: {{ stimulus }}", prompt="{{ question }}")
    assert text(asks(bundle)[1]) == "Read: You would gain.\nHow much?"


def test_an_example_shows_what_its_own_person_saw(make):
    for ask in asks(make(examples=5)):
        turns = [message.content for message in ask.request.messages[1:-1]]
        for shown, answer in zip(turns[::2], turns[1::2], strict=True):
            frame = PEOPLE["frame"][int(answer) - 1]
            assert ("gain" in shown, "lose" in shown) == (frame == "gain", frame == "loss")


def test_a_person_keeps_one_wording_under_all_conditions(make):
    bundle = make({"y": RATING | {"question": ["How much?", "At {{ price }}, how far?"]}})
    endings = [{prompt.split("\n")[-1] for prompt in prompts(bundle, unit)} for unit in "12456"]
    assert all(len(own) == 1 for own in endings)
    assert {"How much?", "At 5, how far?"} <= set().union(*endings)
    assert len(set(prompts(bundle))) == 3


def test_stimuli_come_from_files_which_are_part_of_the_study_wherever_they_lie(tmp_path):
    identities = []
    for name, colour in (("a", "red"), ("b", "red"), ("c", "blue")):
        (folder := tmp_path / name).mkdir()
        (folder / "gain.txt").write_bytes("Café\r\nnews\r\n".encode("cp1252"))
        Image.new("RGB", (8, 8), colour).save(folder / "ad.png")
        shows = {"control": "", "gain": {"file": "gain.txt"}, "loss": {"image": "ad.png"}}
        bundle = prepared(folder, PEOPLE, VARIABLES | {"frame": {"shows": shows}}, **DESIGN)
        identities.append(bundle.identity)
    assert identities[0] == identities[1] != identities[2]
    assert "Café\nnews\n\nHow" in prompts(bundle, "3")[1]
    images = [ask.request.messages[-1].image for ask in asks(bundle, "3")]
    assert [image and image.path for image in images] == [None, None, str(folder / "ad.png")]


def test_a_recording_answers_only_under_the_condition_that_was_seen(make, tmp_path):
    pl.DataFrame({"unit": range(1, 7), "y": [9] * 6}).write_csv(tmp_path / "old.csv")
    recorded = table("models.old", recorded="old.csv")
    assert len(make(rest=recorded).task.trials) == 6
    bundle = make(rest=MODEL + recorded)
    traits = Traits(recorded=True, recording=bundle.recordings["old"])
    for trial in trials(bundle.task):
        (answer,) = conduct(bundle.task, trial, lambda ask: Reply("9"), traits)[1]
        assert (answer.status == "ok") == (trial.condition.levels["frame"] == trial.unit["frame"])


def test_baselines_answer_only_under_the_condition_that_was_seen(make):
    task = make().task
    seen = {t.number for t in trials(task) if t.condition.levels["frame"] == t.unit["frame"]}
    assert set(task.baseline("mean")["trial"]) == seen


def test_a_conjoint_shows_each_pair_in_both_orders(make):
    keys = {"conjoint": True, "profiles": ["First", "Second"], "treatments": ["frame", "price"]}
    bundle = make({"frame": {}}, data={"cluster": "person", "choice_set": "person"}, **keys)
    one, other = "Frame: loss", "Frame: gain\nPrice: 5"
    assert prompts(bundle, "3") == [f"Sex: f.\n\nFirst:\n{one}\n\nSecond:\n{other}\n\nHow much?"]
    assert prompts(bundle, "4") == [f"Sex: m.\n\nFirst:\n{other}\n\nSecond:\n{one}\n\nHow much?"]


def test_drawn_profiles_are_even_lasting_and_clustered_by_person(make):
    keys = {"conjoint": True, "profiles": ["A", "B"]}
    few, many = (make(NEW, tasks=tasks, **keys).task.units for tasks in (2, 100))
    assert few["_unit"][:4].to_list() == ["1-1-1", "1-1-2", "1-2-1", "1-2-2"]
    assert len(many) == 1200 and many["_cluster"].n_unique() == 6
    assert all(350 < drawn < 450 for drawn in Counter(many["frame"]).values())
    assert len(few.join(many, on=["_unit", "frame"])) == len(few)


def test_unlabelled_people_take_the_labelled_peoples_conditions(make):
    people = {"frame": ["gain", "control", None, None, None, None]}
    bundle = make({"frame": {"says": "{}"}}, people, data={"labelled": "person = 1"})
    assert len(bundle.task.asked) == 6
    assert set(bundle.task.units["frame"]) == {"gain", "control"}


def _shows(**shows):
    return {"variables": {"frame": {"shows": FRAME["shows"] | shows}}}


CONJOINT = {"conjoint": True, "data": {"cluster": "person"}}
REFUSED = {
    'design.persona: "frame" is a treatment': {"persona": ["frame"]},
    '"copy" has the column of "frame"': {
        "variables": {"copy": {"column": "frame"}},
        "persona": ["copy"],
    },
    'design.groups: "frame" is a treatment': {"groups": ["frame"]},
    "variables.frame.shows: only a treatment": {"treatments": []},
    'shows has "lost", which is not one of its values. Did you mean "loss"': _shows(lost="x"),
    "shows has nothing for loss": {"variables": {"frame": {"shows": {"control": "", "gain": "x"}}}},
    "say what each condition shows": {"variables": {"frame": {}}},
    'Write { file = "gain.txt" }': _shows(gain="gain.txt"),
    "shows.gain: there is no file": _shows(gain={"file": "none.txt"}),
    "people.csv: the file is not one of": _shows(gain={"image": "people.csv"}),
    "design.prompt: it never shows frame": {"prompt": "{{ persona }} Well?"},
    'there is no [variables.prize]. Did you mean "price"': _shows(gain="{{ prize }}"),
    '"y" would give away the answer': _shows(gain="{{ y }}"),
    'people answered "y" without this treatment': {"variables": {"frame": NEW["frame"]}},
    'the name "arm" is taken': {
        "variables": {"frame": {}, "arm": FRAME | {"column": "frame"}},
        "treatments": ["arm"],
    },
    "under 300 conditions, and the limit is 200": {
        "variables": NEW | {"n": {"new": True, "values": list(range(100))}},
        "treatments": ["frame", "n"],
    },
    "Set data.cluster": {"conjoint": True},
    "an example could be the same person's": CONJOINT | {"examples": 1},
    'each set needs 3 rows, one for each of design.profiles. 3 sets differ, such as "1"': {
        "conjoint": True,
        "data": {"cluster": "person", "choice_set": "person"},
        "profiles": ["A", "B", "C"],
    },
    "arms.b.treatments: this holds for all arms": {"rest": "[arms.b]\ntreatments = []\n"},
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_study_that_would_mislead_is_refused(make, message):
    with pytest.raises(InputError) as refusal:
        make(**REFUSED[message])
    assert message in str(refusal.value) and "study.toml" in str(refusal.value)
