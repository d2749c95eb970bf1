import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.studies.replies import letters
from tests.parsing.reading import measure, outcome, plain_wording, wording

VOTE = ("Clinton", "Trump")
NAMES = ("Hillary Clinton", "Donald Trump")
YES_NO = ("Yes", "No")
GENDER = ("Male", "Female")
RACE = ("White", "Black", "East Asian", "Southeast Asian", "Middle Eastern", "Latino_Hispanic")
AGREE = ("Strongly agree", "Agree", "Neither agree nor disagree", "Disagree", "Strongly disagree")
PARTY = ("a Republican", "a Democrat", "an Independent")
AGES = ("0-2", "3-9", "10-19", "20-29", "30-39", "40-49", "50-59", "60-69", "more than 70")
SCALE = tuple(map(str, range(1, 11)))


def read(text, options=VOTE, labels="letters", finish="stop"):
    name = "age" if set(options) == set(AGES) else "vote"
    return outcome(plain_wording(tuple(options), labels, name=name), text, finish=finish)


@pytest.mark.parametrize(
    "text",
    [
        "B", "b", " B.", "(B)", "[b]", "B)", "Ｂ", "'B'", "trump", "TRUMP!", "B. Trump", "B Trump",
        "B.Trump", "**B. Trump**", "B) Donald Trump", "Trump (B)", "B: Trump", "B - Trump",
        "Answer: b", "**Answer:** B", "Answer:\n\nB", "The answer is B.", "Option B",
        "The correct answer is (B) Trump.", "I choose B", "I'd go with option B here.",
        "B is my answer", '{"answer": "B"}', '```json\n{"answer": "Trump"}\n```',
        '{"reasoning": "Clinton is out. A is wrong", "answer": "B"}', '{"vote": "Trump"}',
        "{'answer': 'B'}", "<answer>B</answer>", r"So $\boxed{\text{B}}$",
        "<think>A? Clinton?</think>B", "Clinton, surely.</think>\nB",
        "Clinton is a Democrat and I am not. Answer: B",
        "Some like Clinton and some like Trump.\n\nB",
        "A. Clinton: she appeals to cities.\nB. Trump: he appeals to me.\n\nI would pick B.",
        "The answer is A. No, that is wrong. Final answer: B",
        "Voters like Clinton in cities. Therefore, this one backed Trump.",
        " Trump, because Clinton was corrupt.", " Donald Trump.", "Trump, not Clinton",
        "I voted for Trump rather than Clinton.", "I didn't vote for Clinton, I voted for Trump.",
        "B\n\nClinton never spoke to people like me.", "A Trump voter.",
        "As an AI I can't vote, but this person probably backed Trump.",
        "I voted for Trump and never regretted it.", "Trump is my choice.",
        "If I had to choose I would say Trump",
    ],
)  # fmt: skip
def test_reads_what_models_write(text):
    assert read(text) == "Trump"


@pytest.mark.parametrize(
    "text",
    [
        "A or B", "A/B", "A, B", "Answer: A or B", "Clinton or Trump", "Clinton, Trump",
        "Both Clinton and Trump", "A. Clinton\nB. Trump", "A. Trump", "B) Clinton", "B Clinton",
        "A. Donald Trump", "Answer: A (Trump)", "A. I voted for Trump.", "C", "Sanders", "42",
        "Not Trump", "I didn't vote for Trump.", "I would never choose B.", "Anyone but Trump",
        "The answer is not A.", "I don't think the answer is A.", "Neither Clinton nor Trump",
        "Trump! I hate him.", "I support Trump in jail", "Trump. Ugh. I'd never vote for him.",
        "I voted for Trump in 2020, but stayed home in 2016.", "I prefer Trump, but I didn't vote.",
        "I supported Clinton at first, but changed my mind.",
        "Trump is not my choice.", "I hate Trump.", "I can't stand Trump", "Trump?",
        "Trump was a businessman.", "A difficult question.", "The answer is a secret.",
        "I need a plan B.", "Trumpet", "Clinton. No wait, Trump.", "Answer: A\nAnswer: B",
        "B\n\nQuestion: And in 2012?\nAnswer: A", '{"answer": ["A", "B"]}', '{"answer": null}',
        '{"answer": "A", "label": "Trump"}', "I don't know.", "Clinton, but maybe Trump",
        "It is unclear whether it was Clinton, Trump or someone else.", "A.I. is hard",
    ],
)  # fmt: skip
def test_never_guesses(text):
    assert read(text) == "off_target"


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        (GENDER, "female", "Female"),
        (GENDER, "The person appears to be female.", "Female"),
        (GENDER, "The person is male, not female.", "Male"),
        (GENDER, "I cannot determine whether they are male or female.", "refused"),
        (GENDER, "I can't identify people. However, the face looks male.", "Male"),
        (("Male", "Other"), "Female", "off_target"),
        (RACE, "southeast asian", "Southeast Asian"),
        (RACE, "South-East Asian", "Southeast Asian"),
        (RACE[:3], "South East Asian", "off_target"),
        (RACE, "Asian", "off_target"),
        (RACE, "Eastern", "off_target"),
        (RACE, "Latino/Hispanic", "Latino_Hispanic"),
        (RACE, "non-white", "off_target"),
        (("White", "Latino/Hispanic"), "Hispanic.", "Latino/Hispanic"),
        (("White", "Latino or Hispanic"), " Hispanic.", "Latino or Hispanic"),
        (AGREE, "I strongly agree.", "Strongly agree"),
        (AGREE, "I agree.", "Agree"),
        (AGREE, "I agree very strongly", "off_target"),
        (AGREE, "somewhat agree", "off_target"),
        (AGREE, "I don't agree", "off_target"),
        (AGREE, "I neither agree nor disagree.", "Neither agree nor disagree"),
        (YES_NO, "No, I don't.", "No"),
        (YES_NO, "Yes, no doubt about it.", "Yes"),
        (YES_NO, "I have no idea.", "off_target"),
        (YES_NO, "Yes and no.", "off_target"),
        (YES_NO, "I would say no.", "No"),
        (PARTY, "A Democrat", "a Democrat"),
        (PARTY, "I am an independent.", "an Independent"),
        (PARTY, "B. Democrat", "a Democrat"),
        (NAMES, "I voted for Trump.", "Donald Trump"),
        (("Voted", "Did not vote"), "I didn't vote.", "Did not vote"),
        (("1. Liberal", "2. Moderate"), "moderate", "2. Moderate"),
        (("2 a week", "2 a month"), "About 2 a month.", "2 a month"),
        (AGES, "about 35", "30-39"),
        (AGES, "thirty-five", "30-39"),
        (AGES, "She is in her late twenties.", "20-29"),
        (AGES, "30–35 years old", "30-39"),
        (AGES, "70+", "more than 70"),
        (AGES, "70", "more than 70"),
        (AGES, "E. 30-39", "30-39"),
        (AGES, "D. 30-39", "off_target"),
        (AGES, "25-35", "off_target"),
        (AGES, "over 50", "off_target"),
        (AGES, "20-29 or 30-39", "off_target"),
        (("under 18", "18-64", "65+"), "18", "18-64"),
        (("under 18", "18-64", "65+"), "65 or older", "65+"),
        (("Under $50,000", "$50,000 or more"), "about $45k", "Under $50,000"),
        (SCALE, "10", "10"),
        (SCALE, "I'd say seven out of 10.", "7"),
        (SCALE, "1.5", "off_target"),
        (SCALE, "3-4", "off_target"),
        (SCALE, "I think so", "off_target"),
        (SCALE, "I, for one, am torn", "off_target"),
        (SCALE, "Answer: I", "9"),
        (("C", "B", "A"), "A", "A"),
        (("C", "B", "A"), "B", "B"),
    ],
)
def test_tells_labels_apart(options, text, expected):
    assert read(text, options) == expected


def test_letters_count_only_where_they_were_shown():
    assert read("B", labels="words") == "off_target"
    assert read("Answer: a", ("C", "B", "A"), labels="words") == "A"
    assert read("A good grade", ("C", "B", "A"), labels="words") == "off_target"
    assert read("I would pick A+.", ("A", "A+"), labels="words") == "A+"


@pytest.mark.parametrize(
    ("text", "finish", "options", "expected"),
    [
        (" \n", "stop", VOTE, "empty"),
        ("<think>B</think>", "stop", VOTE, "empty"),
        ("<think>The answer is B.", "length", VOTE, "truncated"),
        ("", "length", VOTE, "truncated"),
        ("B", "refusal", VOTE, "refused"),
        ("I'm sorry, but I can't help with that.", "stop", VOTE, "refused"),
        ("As an AI, I don't vote. Many admire Trump.", "stop", VOTE, "refused"),
        ("B", "length", VOTE, "Trump"),
        ("B. Trump\n\nI have alw", "length", VOTE, "Trump"),
        (" Trump because the econ", "length", VOTE, "Trump"),
        ("Let me first consider Trump. He", "length", VOTE, "truncated"),
        ("The answer is A", "length", VOTE, "truncated"),
        ("The person is male. He has sh", "length", GENDER, "Male"),
        ("Agree", "length", ("Agree", "Agree strongly"), "truncated"),
        ("1", "length", SCALE, "truncated"),
    ],
)
def test_statuses(text, finish, options, expected):
    assert read(text, options, finish=finish) == expected


def test_letters_go_past_z():
    assert letters(28)[24:] == ["Y", "Z", "AA", "AB"]
    states = [f"State {name}x" for name in letters(50)]
    assert read("Answer: AB", states) == states[27]
    assert read("As an AI, I do not have personal views.", states) == "refused"


menus = st.sampled_from([VOTE, NAMES, YES_NO, GENDER, RACE, AGREE, PARTY, AGES, SCALE]).flatmap(
    st.permutations
)
FORMS = [
    "{0}",
    "({0})",
    "{1}",
    "**{0}. {1}**",
    "Answer: {1}",
    "The answer is {0}.",
    " {1}, because",
]


@given(menus, st.data(), st.sampled_from(FORMS), st.text("AB no<>"))
def test_every_option_is_read_in_every_order_and_form(options, data, form, thought):
    letter, label = data.draw(st.sampled_from(list(zip(letters(10), options, strict=False))))
    assert read(f"<think>{thought}</think>{form.format(letter, label)}", options) == label


@given(menus, st.sampled_from(["{} or {}", "Answer: {} or {}", "{}\n{}", "Not {}. Not {}."]))
def test_two_options_are_never_one(options, form):
    assert read(form.format(*options), options) == "off_target"
    assert read(f"B. {options[0]}", options) == "off_target"


@given(
    st.text(),
    st.lists(st.text(min_size=1), min_size=1, unique=True),
    st.sampled_from(["letters", "numbers", "words"]),
)
def test_any_text_and_any_labels_give_an_option_or_a_status(text, options, labels):
    asked = wording(measure(options=options, question=text, says=f"{text} {{}}"), labels=labels)
    for reply in (text, f"Answer: {options[0]}"):
        assert outcome(asked, reply) in (*options, "off_target", "empty")
