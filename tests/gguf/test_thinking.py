"""Whether a model thinks is heard from the model, since its chat template may not show it."""

import pytest

from doxa.adapters.gguf.chat import Chat
from doxa.adapters.types import Message, Request, SetupError
from tests.gguf.models import llama_cpp_source
from tests.gguf.toys import TEMPLATE, reciter
from tests.hosted.harness import lettered

MESSAGES = (Message("user", "Who won?"),)
WRITES_EMPTY_THOUGHTS = TEMPLATE.replace(
    "\n{{ m.content }}",
    "{% if m.role == 'assistant' %}:<think></think>{% else %}\n{% endif %}{{ m.content }}",
)
"""Like the first template of Qwen3-Instruct-2507, whose model never thinks."""


def chat(name, reasoning=None):
    template = (llama_cpp_source() / f"models/templates/{name}.jinja").read_text()
    return Chat(template, "<s>", "</s>", reasoning)


def test_a_model_that_thinks_unprompted_is_scored_after_its_thought(load, tmp_path):
    answer = load(reciter(tmp_path, ":<think>A"))
    scored, written = answer([Request(MESSAGES, options=lettered(2)), Request(MESSAGES)])
    assert scored.probabilities[0] > 0.99
    assert written.text == "<think>A"


def test_reasoning_none_has_it_write_its_answer_at_once(load, tmp_path):
    (written,) = load(reciter(tmp_path, ":<think>A"), reasoning="none")([Request(MESSAGES)])
    assert written.text == "A"


def test_a_model_that_never_thinks_gets_no_thought_from_its_template(load, tmp_path):
    answer = load(reciter(tmp_path, ":B", WRITES_EMPTY_THOUGHTS))
    (scored,) = answer([Request(MESSAGES, options=lettered(2))])
    assert scored.probabilities[1] > 0.99


@pytest.mark.parametrize(
    ("name", "first_words", "ending"),
    [
        ("mistralai-Ministral-3-14B-Reasoning-2512", "[THINK]The", "[/INST][THINK][/THINK]"),
        ("mistralai-Ministral-3-14B-Reasoning-2512", "B", "[/INST]"),
        ("LFM2.5-8B-A1B", "<think>\nOkay", "assistant\n<think>\n\n</think>\n\n"),
        ("LFM2.5-Instruct", "B.", "assistant\n"),
        ("microsoft-Phi-3.5-mini-instruct", "<think>\nOkay", "<think>\n\n</think>\n\n"),
        ("Kimi-K2-Thinking", "<think>The", "<|im_middle|><think></think>"),
        ("openai-gpt-oss-120b", "<|channel|>analysis", "<|channel|>final<|message|>"),
        ("ByteDance-Seed-OSS", "B", "</seed:think>"),
    ],
)
def test_real_templates_end_where_the_answer_starts(name, first_words, ending):
    heard = chat(name)
    heard.hear(first_words)
    assert heard.prompt_for_answer(MESSAGES).rstrip("\n").endswith(ending.rstrip("\n"))


def test_an_effort_goes_to_a_template_that_takes_one():
    assert "Reasoning: low" in chat("openai-gpt-oss-120b", "low").prompt(MESSAGES)
    with pytest.raises(SetupError, match="takes no reasoning effort"):
        chat("Qwen-Qwen3-0.6B", "low")
