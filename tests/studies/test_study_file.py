import pytest

from doxa.errors import InputError
from doxa.studies.config.study_file import load_study
from tests.surveys import table, write_study

MODEL = table("models.m", api="openai", model="x")


@pytest.mark.parametrize(
    ("rest", "keys", "said"),
    [
        ("", {"repeat": 2}, 'design.repeat: there is no such key. Did you mean "repeats"?'),
        ("", {"top": "sead = 1\n"}, 'sead: there is no such key. Did you mean "seed"?'),
        ("", {"top": "task = 'rating'\n"}, 'task: there is no "rating". Did you mean "ratings"?'),
        (MODEL.replace("openai", "opnai"), {}, 'models.m.api: there is no "opnai". Did you mean'),
        ("", {"ask": ["vot"]}, 'design.ask: there is no [variables.vot]. Did you mean "vote"?'),
        ("", {"ask": ["vote", "vote"]}, 'design.ask: "vote" is listed twice'),
        ("", {"ask": []}, "design.ask: arm"),
        ("", {"answer": "probs"}, "design.answer: it should be 'probabilities', 'text'"),
        ("", {"repeats": 0}, "design.repeats: it should be greater than or equal to 1 (it is 0)"),
        ("", {"data": {"weight": "wieght"}}, 'Did you mean "weight"?'),
        ("", {"baselines": ["forrest"]}, 'design.baselines: there is no "forrest". Did you'),
        (
            "",
            {"prompt": "{{ personna }}"},
            'design.prompt: the template cannot use "personna". Did',
        ),
        ("", {"prompt": "{{ vote }}"}, 'design.prompt: the template cannot use "vote"'),
        ("", {"prompt": "{% if %}"}, "design.prompt: line 1 of the template"),
        ("", {"examples": 50}, "design.examples: 50 examples need more answers"),
        ("", {"chain": ["think"]}, "design.chain: there is no [steps.think]"),
        ("[arms.a]\npersonas = []", {}, 'arms.a.personas: there is no such key. Did you mean "pe'),
        ('[arms.a]\npersona = ["agee"]', {}, "arms.a.persona: there is no [variables.agee]"),
        ('[arms.a]\ngroups = ["age"]', {}, "arms.a.groups: this holds for all arms"),
        (
            MODEL + "temprature = 1",
            {},
            'models.m.temprature: there is no such key. Did you mean "t',
        ),
        (MODEL + "price = { inputs = 1 }", {}, "models.m.price.inputs: there is no such key. Did"),
        (MODEL + "temperature = 0", {"repeats": 2}, "models.m.temperature: at 0, the repeats"),
        (MODEL + "temperature = 0", {"reask": 1}, "models.m.temperature: at 0"),
        (MODEL + "temperature = 0", {"reask": 1, "ask": "age", "answer": "probabilities"}, "at 0"),
        ("", {"ask": ["party", "vote"], "data": {"labelled": "id < 120"}}, '"party" is asked, and'),
        (MODEL, {"top": "budget = 5\n"}, 'budget: the price of "x" is not known'),
        ("[models.m]\nmodel = 'x'", {}, "models.m: a model needs one of the keys gguf, api"),
        ("[models.m]\napi = 'openai'", {}, "models.m.model: this is required"),
        ("[models.m]\ngguf = “x”", {}, "not a valid TOML study file: Invalid value (at line"),
    ],
)
def test_an_error_names_the_file_the_key_and_the_fix(make, tmp_path, rest, keys, said):
    with pytest.raises(InputError) as raised:
        make(rest, **keys)
    assert str(raised.value).startswith(f"{tmp_path / 'study.toml'}: ")
    assert said in str(raised.value)


def test_a_study_saved_by_notepad_reads_the_same(tmp_path):
    path = write_study(tmp_path)
    clean = load_study(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_study(path) == clean


def test_an_arm_overrides_the_design(make):
    arms = make('[arms.full]\n[arms.young]\npersona = "age"', repeats=3).prepared.study.arms
    assert [(arm.persona, arm.repeats) for arm in arms.values()] == [
        (("region", "party", "age"), 3),
        (("age",), 3),
    ]


def test_settings_make_the_arms_of_paper_two(make):
    study = make(settings=["low2high", "high2low", "high2high"], ask=[]).prepared.study
    assert {name: (arm.persona, arm.ask) for name, arm in study.arms.items()} == {
        "low2high": (("age", "region"), ("party", "vote", "trust")),
        "high2low": (("party", "vote", "trust"), ("age", "region")),
        "high2high:identity": (("party",), ("vote", "trust")),
        "high2high:election": (("vote", "trust"), ("party",)),
    }


def test_comparing_shortcuts_adds_the_arm_without_them(make):
    task = make(shortcuts="compare", rows=300).task
    personas = {name: task.persona(arm, "vote") for name, arm in task.study.arms.items()}
    assert personas == {"main": ("region", "party", "age"), "no_shortcuts": ("region", "age")}


def test_operating_settings_are_no_part_of_a_runs_identity(make):
    priced = MODEL + "price = { input = 1, output = 1 }\n"
    plain = make(MODEL).identity
    assert (
        make(priced + "rpm = 5\ntimeout = 9\nkey_env = 'K'", top="budget = 1\n").identity == plain
    )
    assert make(MODEL + "temperature = 0.5").identity != plain
    assert make(MODEL, rows=41).identity != plain


@pytest.mark.parametrize("key", [{"selection": "mmr"}, {"constrain": False}, {"known": 0}])
def test_another_tasks_key_is_refused_and_not_ignored(make, key):
    with pytest.raises(InputError, match=rf'design.{next(iter(key))}: .* is for task = "ratings"'):
        make(**key)


def test_a_study_past_the_limit_is_refused(make):
    with pytest.raises(InputError, match="past the limit of 20,000,000 trials"):
        make(rows=21_000, repeats=1000)
