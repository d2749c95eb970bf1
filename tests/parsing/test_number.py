import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.parsing.reading import GERMAN, measure, outcome, wording


def read(text, bounds=(0, 100), finish="stop"):
    return outcome(wording(measure("age", range=bounds)), text, finish=finish)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("35", 35), ("0", 0), (" 35.5.", 35.5), ("about 35", 35), ("~35", 35), ("**35**", 35),
        ("30-35", 32.5), ("between 30 and 35 years old", 32.5), ("30 to 35", 32.5),
        ("thirty-five", 35), ("Seventeen", 17), ("one hundred", 100), ("One.", 1),
        ("in her mid-thirties", 35), ("a 35-year-old woman", 35), ("85°", 85), ("85%", 85),
        ("70/100", 70), ("On a scale of 0 to 100, 70.", 70), ("70 (0-100)", 70),
        ("As a 45-year-old, I'd say 70.", 70), ("Born in 1980, so... Answer: 36", 36),
        ('{"age": 35, "confidence": 0.8}', 35), ("<think>20? 30?</think>35", 35),
        ("No one knows, but probably 35", 35), ("35, because I was born in 1981", 35),
        ("1. Grey hair\n2. Wrinkles\nShe looks 70.", 70), ("３５", 35), ("Age: 35", 35),
        ("101", "off_target"), ("-5", "off_target"), ("90-110", "off_target"),
        ("30 or 40", "off_target"), ("over 70", "off_target"), ("70+", "off_target"),
        ("not 35", "off_target"), ("7 out of 10", "off_target"), ("one of them", "off_target"),
        ("3rd", "off_target"), ("1e5", "off_target"), ("3,5", "off_target"),
        ("1.2.3", "off_target"), ("nan", "off_target"), ("9" * 400, "off_target"),
        ("I can't estimate age from 1 photo.", "refused"), ("", "empty"),
    ],
)  # fmt: skip
def test_reads_numbers_and_never_clips_or_guesses(text, expected):
    assert read(text) == expected


@pytest.mark.parametrize(
    ("text", "bounds", "expected"),
    [
        ("$45,000", None, 45_000),
        ("I earn $40-50k a year", None, 45_000),
        ("1.5 million", None, 1_500_000),
        ("forty-five thousand dollars", None, 45_000),
        ("7 out of 10", (0, 10), 7),
        ("7 out of 10", None, 7),
        ("1/2", None, "off_target"),
        ("−2", (-3, 3), -2),
        ("1e+05", None, 100_000),
        ("-1.11213602986826e-05", (-1, 10), -1.11213602986826e-05),
        ("2.5E-1", (-1, 10), 0.25),
        ("45 000 €", None, 45_000),
        ("45.000", (0, 500_000), "off_target"),
        ("45.000", (0, 100), 45),
        ("3 Millionen", None, "off_target"),
        ("1 x 10^5", None, "off_target"),
        ("$4,000 a month", None, "off_target"),
        ("٣٫٥", (0, 10), 3.5),
    ],
)
def test_amounts_and_scales(text, bounds, expected):
    assert read(text, bounds) == expected


@given(
    st.integers(0, 10**7), st.sampled_from(["{}", "Answer: {:,}", "I'd say ${:,}.25"]), st.data()
)
def test_a_cut_number_is_never_trusted(number, form, data):
    text = form.format(number)
    whole = read(text, None)
    assert int(whole) == number
    assert read(text[: data.draw(st.integers(0, len(text)))], None, "length") == "truncated"
    assert read(f"{text}. That is bec", None, "length") == whole


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3,5", 3.5), ("3.5", 3.5), ("0.125", 0.125), ("45.000", 45_000), ("1.234,50 €", 1234.5),
        ('{"answer": 1.125}', 1.125), ("45,000", "off_target"), ("1.234.5", "off_target"),
    ],
)  # fmt: skip
def test_a_decimal_comma(text, expected):
    assert outcome(wording(measure(range=(0, 10**6)), GERMAN), text) == expected


@given(st.floats(-1e15, 1e15).filter(lambda x: not 0 < abs(x) < 1e-99), st.sampled_from("eE"))
def test_a_number_is_read_as_a_program_writes_it(number, form):
    text = f"{number:.12{form}}"
    assert read(text, None) == float(text)


@given(st.integers(0, 100), st.sampled_from("٠۰०০๐０"))
def test_digits_of_any_script_are_digits(number, zero):
    assert read("".join(chr(ord(zero) + int(digit)) for digit in str(number))) == number


@given(st.text() | st.text("0123456789.,-k$ /to"))
def test_any_text_gives_a_number_in_range_or_a_status(text):
    result = read(text)
    assert result in ("off_target", "empty") or 0 <= result <= 100
