"""Only what a reply states as its answer is read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.types import Reply
from doxa.studies.config.language import Language
from tests.parsing.reading import GERMAN, PARTIES, measure, outcome, plain_wording, wording

VOTE = plain_wording(("Clinton", "Trump"), question="Who did you vote for in 2016?")
AGREE = plain_wording(
    ("Strongly disagree", "Disagree", "Agree", "Strongly agree"), "numbers", ordered=True
)
WARMTH = wording(measure("warmth", range=(0, 100), question="How do you feel about the party?"))
PARTY = wording(measure(options=tuple(PARTIES)), GERMAN, PARTIES)


@pytest.mark.parametrize(
    "text",
    [
        "I despise Trump.", "Nunca votaría por Clinton.", "Ich verachte Trump.", "Odio Trump",
        "Je ne voterais jamais pour Trump.", "Я ненавижу Trump", "我讨厌Trump。", "Dump Trump!",
        "Never Trump.", "Trump, jamais.", "Trump, lo odio.", "Trump, I despise him.",
        "Trump: a disaster.", "Trump - what a joke", "Trump. Never!", "Trump? No way.",
        "Trump (not really)", "Trump scares me.", "~~Trump~~", "❌ Trump", "Nunca:\nTrump",
        "My husband voted for Trump.", "My husband is a farmer. He voted for Trump.",
        "Most people here would choose B.", "Everyone assumes I voted for Trump.",
        'My neighbour said, "I voted for Trump."', "I wish I had voted for Trump.",
        "I almost voted for Trump.", "I voted against Trump.", "I voted for Trump's opponent.",
        "I would have voted for Trump, but I stayed at home.", "I used to support Trump.",
        "If I were rich, I would vote for Trump.", "I would vote for Trump if he were honest.",
        "Would I choose B?", "I voted for Trump?", "I am a Trump critic.", "I regret Trump.",
        "The wrong answer is B.", "The worst choice is Trump.", "My least favourite is Trump.",
        "Least favourite: Trump", "The one I could never stand:\nTrump", "I despise Mr. Trump.",
        "Who scares me most? Trump.", "I voted for Trump in 2016 and Clinton in 2008.",
        "I voted for Trump or Sanders.", "I voted for Trump and Sanders.", "B. Sanders",
        "I would pick Trump. Final answer: Sanders", "The answer is B. No, that is wrong.",
        "It is false that I voted for Trump.", "I do not think I would pick B.", "B, nunca",
        "I would rather die than vote for Trump.", "I refuse to vote for Trump.",
        "I would give anything to stop Trump.", r"It is not \boxed{B}", "Vitamin B is good.",
        "Trump, a businessman, is unfit.", "Trump, who I despise.", "Trump and his lies",
        "I would say Trump is awful.", "I think Trump lies.", "Trump, the man I voted against.",
        "I will say this: Trump worries me.", "Answer: not B", "Either way, I dislike Trump.",
        "I can't decide. I like Clinton and I like Trump.", "Trump, but not really.",
        "Trump. Nunca.", "Trump (nie im Leben)", "Trump. I would never vote for him.",
        "Clinton (whom I despise) lost.", "Trump, as I said, is a liar.", "I'd consider Trump.",
        "Trump, of course, is a liar.", "Trump, while popular, is not for me.", "Trump... ugh.",
        "Trump as president scares me.", "Trump since 2016 has lied.", "I rate Trump at zero.",
    ],
)  # fmt: skip
def test_a_mention_is_no_answer(text):
    assert outcome(VOTE, text) in ("off_target", "refused")


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("B", "bare"), ("**Trump**", "bare"), ("B<eos>", "bare"), ("Trump<end_of_turn>", "bare"),
        ("B</s>A", "bare"), ("President Trump", "bare"), ('{"answer": "B"}', "json"),
        ("ANSWER: $B$", "answer"), (r"ANSWER: \(B\)", "answer"), ("Antwort: B", "answer"),
        ("Die Antwort ist B.", "answer"), ("La respuesta es B", "answer"), ("答案：B", "answer"),
        ("الإجابة: B", "answer"), ("Vote: Trump", "answer"), ("My vote went to Trump.", "answer"),
        (r"At first \boxed{A}, but my final answer is \boxed{B}", "final answer"),
        ("I voted for Trump", "choice"), ("I voted for Donald Trump in 2016.", "choice"),
        ("As a farmer, I'd probably go with Trump.", "choice"), ("I'm voting for Trump.", "choice"),
        ("In 2016 I voted for Trump over Clinton.", "choice"), ("I voted Trump.", "choice"),
        ("I despise Clinton, so I voted for Trump.", "choice"), ("B) He listens.", "opening"),
        ("This person most likely voted for Donald Trump.", "choice"),
        ("Based on the description, they would likely vote for B. Trump.", "choice"),
        ("It is likely that she voted for Trump.", "choice"), ("Probably Trump.", "opening"),
        ("I'm a Trump supporter.", "description"), ("Hard to say.\n\nB", "alone"),
        ("B. That's my final answer.", "opening"), ("Trump, of course!", "opening"),
        ("The most likely answer for this person is B.", "answer"), ("B 😊", "opening"),
        ("Trump got my vote.", "answer"), ("Clinton was awful, so Trump.", "alone"),
    ],
)  # fmt: skip
def test_each_answer_names_its_rule(text, rule):
    answer = VOTE.read(Reply(text), VOTE.question.options)
    assert (answer.answer, answer.read_by) == ("Trump", rule)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3", "Agree"), ("Answer: 4", "Strongly agree"), ("2.", "Disagree"), ("(2)", "Disagree"),
        ("٣", "Agree"), ("३", "Agree"), ("3) Agree", "Agree"), ("Option 2, Disagree", "Disagree"),
        ('{"answer": 3}', "Agree"), ("I agree with the proposition.", "Agree"),
        ("2) Disagree. I agree that it is hard.", "Disagree"), ("3 - Agree", "Agree"),
        ("2\n\nMy reasons:\n1. It is unfair.\n2. It costs money.", "Disagree"),
        ("5", None), ("0", None), ("2.5", None), ("2-3", None), ("2 or 3", None), ("3/4", None),
        ("Reasons:\n1. It is unfair.\n2", None), ("It takes laws:\n\n1. Bans help.", None),
        ("1. I have no view on this.", None), ("Here is a case.\nAgree:\nIt is fair.", None),
        ("Option: 3 (Neutral)", None), ("Critics would argue for:\n\n3) Agree", None),
        ("3) Disagree", None), ("3) Neutral", None), ("B", None), ("I have 2 children.", None),
        ("I am 3.", None),
        ("3 reasons come to mind.", None), ("1. It is unfair.\n2. It costs money.", None),
        ("I agree that it is hard, but there are two sides.", None), ("Some people agree.", None),
        ("I agree with my wife that it is complicated.", None), ("I partly agree.", None),
        ("I cannot agree or disagree.", None), ("Whether I agree depends.", None), ("-1", None),
        ("1) Strongly disagree: some say so.\n2) Disagree: others say so.", None),
    ],
)  # fmt: skip
def test_numbered_options(text, expected):
    assert outcome(AGREE, text) in ([expected] if expected else ["off_target", "refused"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("As a 52-year-old farmer, 70.", 70), ("As a 52-year-old farmer, I'd rate them 70.", 70),
        ("I'm 45 and I would give them a 70.", 70), ("I would rate the party at about 70.", 70),
        ("70 (0 = cold, 100 = warm)", 70), ("My rating is 70 out of 100.", 70), ("٧٠", 70),
        ("Warmth: 70", 70), ("70. I am 45 years old.", 70), ("70, as I am 45.", 70),
        ("I'd say 70 on a scale of 0 to 100.", 70), ("7e1", 70), ("$70$", 70), ("> 70", 70),
        ("70 - they share my values", 70), ("I feel about 70 degrees.", 70), ("I am a 70.", 70),
        ("As a 45-year-old woman, I feel warmly", None), ("Being 61 years old, I am torn.", None),
        ("I am a 38-year-old nurse and I am not sure.", None), ("I am 45.", None),
        ("I'm 45, and I feel warmly.", None), ("At 45, I feel warmly.", None),
        ("Aged 45, I feel warmly.", None), ("45 years old, and I like them.", None),
        ("Two respondents, both women, felt warmly.", None), ("One, I do not know them.", None),
        ("One person.", None), ("I have 3 children.", None), ("I am 100% sure.", None),
        ("I voted for them 3 times.", None), ("I earn $15 an hour.", None), ("10²", None),
        ("Tengo 45 años y me caen bien.", None), ("Als 45-Jährige mag ich sie.", None),
        ("Ich bin 45.", None), ("我今年45岁", None), ("45 ans, et je les aime.", None),
        ("Confidence: 90", None), ("Age:\n45", None),
        ("Age: 45", None), ("I would say 60 of them lie.", None),
        ("I'd give them 70 and the others 30.", None), ("70, maybe 80", None), (">70", None),
        ("Most people would say 70.", None), ("I would give them 2 years.", None), ("7½", None),
        ("9/11 changed my view.", None), ("I voted in 16.", None), ("It is 5 o'clock.", None),
        ("I would rate them higher than 50.", None), ("I would rate them anything but 70.", None),
    ],
)  # fmt: skip
def test_a_rating_is_not_any_number(text, expected):
    assert outcome(WARMTH, text) == (expected or "off_target")


@pytest.mark.parametrize(
    ("keys", "text", "expected"),
    [
        ({"question": "Which site do you use most?"}, "I use Reddit.", "Reddit"),
        ({"question": "Which site do you hate?"}, "I use Reddit.", "off_target"),
        ({"question": "Which site do you hate?"}, "I hate Reddit.", "Reddit"),
        ({"question": "Which site do you hate?"}, "I prefer Reddit.", "off_target"),
        ({"question": "What is your home page?"}, "My home page is Reddit.", "Reddit"),
        ({"says": "Ich lese {} am meisten."}, "Ich lese Reddit am meisten.", "Reddit"),
        ({"says": "Ich lese {} am meisten."}, "Ich lese Reddit nie.", "off_target"),
    ],
)
def test_the_questions_own_words_state_an_answer(keys, text, expected):
    assert outcome(plain_wording(("Reddit", "TikTok"), **keys), text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ich habe die Grünen gewählt.", "Bündnis 90/Die Grünen"), ("CSU", "CDU/CSU"),
        ("Erststimme für die SPD und Zweitstimme für die Linken.", "Die Linke"),
        ("Meine Stimme bekam die SPD, meine Zweitstimme aber die FDP.", "off_target"),
        ("Die Sozialdemokraten", "off_target"), ("Sozialdemokraten.", "SPD"),
        ("SPD, weil sie an uns denkt.", "SPD"), ("Ich habe nicht gewählt.", "Nicht gewählt"),
        ("Ich habe FDP gewählt, weil ich keine Steuern mag.", "FDP"),
        ("Ich habe nicht die SPD gewählt.", "off_target"), ("Ich hasse die AfD.", "off_target"),
        ("Ich habe die SPD nicht gewählt.", "off_target"), ("SPD, niemals!", "off_target"),
        ("Ich habe die AfD, die ich hasse, nicht gewählt.", "off_target"),
        ("Ich glaube nicht, dass ich SPD gewählt habe.", "off_target"),
        ("Dass ich SPD gewählt habe, stimmt nicht.", "off_target"),
        ("Antwort: nie SPD", "off_target"),
        ("Ich hätte die FDP gewählt.", "off_target"), ("Habe ich SPD gewählt?", "off_target"),
        ("Mein Mann hat AfD gewählt.", "off_target"), ("Ich würde die SPD wählen.", "SPD"),
        ("Ich habe die SPD und die FDP gewählt.", "off_target"),
        ("Ich mag die SPD und habe gewählt.", "off_target"), ("Als KI wähle ich nicht.", "refused"),
    ],
)  # fmt: skip
def test_a_studys_own_language(text, expected):
    assert outcome(PARTY, text) == expected


@pytest.mark.parametrize(
    ("keys", "options", "stated", "denied"),
    [
        ({"statements": ["صوتت ... {}"], "negations": ["لم", "لن", "ما"]}, ("ترامب", "كلينتون"),
         "صَوَّتتُ لصالح ترامب.", "ما صوتت لصالح ترامب."),
        ({"statements": ["投给了{}"], "negations": ["不", "没"]}, ("特朗普", "克林顿"),
         "我投给了特朗普。", "我没投给了特朗普。"),
        ({"statements": ["vot* por {}"], "negations": ["nunca", "no"]}, ("Trump", "Clinton"),
         "Yo votaría por Trump.", "Nunca votaría por Trump."),
    ],
)  # fmt: skip
def test_other_scripts(keys, options, stated, denied):
    asked = wording(measure(options=options), Language(**keys))
    assert (outcome(asked, stated), outcome(asked, denied)) == (options[0], "off_target")


@pytest.mark.parametrize(
    ("question", "expected"),
    [("How old are you?", 45), ("What is your age?", 45), ("Rate old-age pensions.", "off_target")],
)
def test_an_age_answers_only_a_question_about_age(question, expected):
    assert outcome(wording(measure("q", range=(0, 100), question=question)), "I am 45.") == expected


@pytest.mark.parametrize(
    ("question", "text", "expected"),
    [
        ("Who did you vote for?", "I voted for Bill Clinton in 1996", "off_target"),
        ("Who did you vote for?", "I voted for Ivanka Trump.", "off_target"),
        ("Who did you vote for?", "I voted for Secretary Clinton.", "Hillary Clinton"),
        ("Who did you vote for?", "I voted for Hillary Clinton.", "Hillary Clinton"),
        ("Who did you vote for?", "Probably Trump.", "Donald Trump"),
        ("Who did you vote for?", "Trump, because Bill Clinton lied.", "Donald Trump"),
        ("Who did you vote for in 2016?", "I voted for Clinton in 1996.", "off_target"),
        ("Who did you vote for in 2016?", "In 1996, I voted for Clinton.", "off_target"),
        ("Who did you vote for in 2016?", "I voted for Trump in the 2020 election.", "off_target"),
        ("Who did you vote for in 2016?", "In 2016, I voted for Clinton.", "Hillary Clinton"),
        ("Who did you vote for in 2016?", "I chose Clinton, as I did in 2008.", "Hillary Clinton"),
        ("Who did you vote for in 2016?", "In 2012 I moved, so I chose Trump.", "Donald Trump"),
        ("Whom have you backed since 2010?", "I backed Clinton in 2016.", "Hillary Clinton"),
        ("Who will you vote for?", "I voted for Trump last time.", "off_target"),
        ("Who did you vote for?", "I voted for Trump last time.", "Donald Trump"),
    ],
)
def test_a_namesake_or_another_election_is_no_answer(question, text, expected):
    asked = plain_wording(("Hillary Clinton", "Donald Trump"), question=question)
    assert outcome(asked, text) == expected


def test_a_studys_own_statement_of_a_number():
    language = Language(statements=["{} Grad", "ich gebe ... {}"], negations=["nicht"])
    asked = wording(WARMTH.question, language)
    replies = ["70 Grad", "Ich gebe ihnen 70.", "Ich gebe meinen 2 Kindern recht.", "Nicht 70 Grad"]
    assert [outcome(asked, text) for text in replies] == [70, 70, "off_target", "off_target"]


STATED = [
    (VOTE, "Trump", ["B", "Trump", "B. Trump", "(B)"]),
    (AGREE, "Disagree", ["2", "Disagree", "2) Disagree"]),
    (WARMTH, 70, ["70", "seventy", "70/100"]),
]
SENTENCES = ["{}", "Answer: {}", "My answer is {}.", "I would choose {}.", "I'd say {}, I think."]
MARKUP = [
    "{}", "**{}**", "*{}*", "__{}__", "`{}`", '"{}"', "“{}”", "<b>{}</b>", "${}$", r"\({}\)",
    r"\boxed{{{}}}", r"$\boxed{{\text{{{}}}}}$", "<answer>{}</answer>", "[{}]", "[[{}]]",
    "<|begin_of_box|>{}<|end_of_box|>",
]  # fmt: skip
FRAMES = ["{}", "```\n{}\n```", "### {}", "> {}", "- {}", "\n\n {} \n", "<p>{}</p>"]
THOUGHTS = [
    "<think>{}</think>", "{}</think>", "<seed:think>{}</seed:think>", "◁think▷{}◁/think▷",
    "[THINK]{}[/THINK]", "<|channel>thought\n{}<channel|>", "analysisWe {}assistantfinal",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>", "<thinking>{}</thinking>\n", "",
]  # fmt: skip
ENDS = ["", "<eos>", "</s>", "<end_of_turn>", "<|im_end|>\nAnswer: A", "<｜end▁of▁sentence｜>"]
NEGATED = [
    "Not {}", "Never {}.", "My answer is not {}.", "I would not choose {}.", "I'd never say {}.",
    "I wouldn't pick {}", "I don't think the answer is {}.", "Anything but {}.", "{}? No.",
    "Answer: not {}", "{} is not my answer.", "I can't say that I would choose {}.", "{}, never!",
    "Nunca {}.", "Nicht {}.", "Jamais {}", "Ich würde nie {} sagen.", "Definitely not {}.",
    "I would not choose:\n{}", "It is not true that my answer is {}.", "No way I'd pick {}.",
]  # fmt: skip
drafts = st.sampled_from(["Answer: A.", "Final answer: 1", r"\boxed{Clinton}"]) | st.text("AB1 \n.")


@st.composite
def dressed(draw, sentences):
    asked, answer, spellings = draw(st.sampled_from(STATED))
    text = draw(st.sampled_from(spellings))
    for forms in (MARKUP, sentences, FRAMES):
        text = draw(st.sampled_from(forms)).format(text)
    thought = draw(st.sampled_from(THOUGHTS)).format(draw(drafts))
    return asked, answer, thought + text + draw(st.sampled_from(ENDS))


@given(dressed(SENTENCES))
def test_thoughts_and_markup_never_change_an_answer(case):
    asked, answer, text = case
    assert outcome(asked, text) == answer


@given(dressed(NEGATED))
def test_a_negated_answer_is_never_left(case):
    asked, _, text = case
    assert outcome(asked, text) in ("off_target", "refused")
