"""Frames in which a local model chooses among texts."""

import numpy as np
import pytest

from doxa.adapters.gguf.demo_model import demo_model
from doxa.adapters.types import Blank, Choice, Message, Request
from tests.gguf.oracle import Oracle, completion


def test_choices_hold_every_text_and_no_other(toy_path, load):
    texts = (" no", " A", " B")
    blanks = (Choice("Q1:", texts), Blank("\nQ2: ", 1, 2), Choice("\nQ3:", (" A", " A, B")))
    asked = (Message("user", "Hello"),)
    replies = load(toy_path)([Request(asked, blanks=blanks, seed=seed) for seed in range(60)])
    lines = [set(own) for own in zip(*(reply.text.split("\n") for reply in replies), strict=True)]
    assert lines[:2] == [{f"Q1:{text}" for text in texts}, {"Q2: 1", "Q2: 2"}]
    assert lines[2] <= {"Q3: A", "Q3: A, B"}


def test_choices_are_drawn_with_the_models_own_chances(load):
    answer, oracle, prompt = load(demo_model()), Oracle(demo_model()), "The colours are"
    texts = (" red", " red,", " blue")
    request = completion("The colours", blanks=(Choice(" are", texts),))
    said = [r.text for r in answer([request._replace(seed=seed) for seed in range(1000)])]
    red, blue, comma = (oracle.tokens(text)[0] for text in (" red", " blue", ","))
    first, second = np.exp(oracle.log_chances(oracle.tokens(prompt + " red"))[-2:])
    is_red = first[red] / (first[red] + first[blue])
    wanted = [is_red * (1 - second[comma]), is_red * second[comma], 1 - is_red]
    assert [said.count(" are" + text) / 1000 for text in texts] == pytest.approx(wanted, abs=0.045)

    days = (" Monday", " Tuesday", " Wednesday or so", " Thursday")
    later = completion("Sunday, Monday", blanks=(Choice(",", days), Choice(",", days)))
    assert answer([later], temperature=0)[0].text == ", Tuesday, Wednesday or so"
