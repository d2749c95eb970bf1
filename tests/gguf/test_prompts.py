"""Prompts for real models' templates and vocabularies, which come with llama.cpp's source."""

import llama_cpp as llama
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doxa.adapters.gguf.chat import Chat
from doxa.adapters.gguf.model import Model
from doxa.adapters.gguf.prompt_tokens import Prompter
from doxa.adapters.gguf.vocabulary import Vocabulary
from doxa.adapters.models import GgufModel
from doxa.adapters.types import Image, Message, Request, RequestError, SetupError
from tests.gguf.models import llama_cpp_source
from tests.gguf.oracle import completion
from tests.gguf.toys import CONTROLS, TEMPLATE, toy

MESSAGES = [Message("system", "Be brief."), Message("user", "Why not?")]
TEXT = st.lists(st.sampled_from([*'aé1 \n:("😀', "  ", " the", "ing", "\n\n"]), max_size=40).map(
    "".join
)


def chat(name):
    return Chat((llama_cpp_source() / f"models/templates/{name}.jinja").read_text(), "<s>", "</s>")


def prompter(path):
    return Prompter(Model(GgufModel(gguf=str(path))), None)


@pytest.fixture(scope="module", params=["gpt-2", "llama-spm", "qwen2"])
def vocabulary(request):
    params = llama.llama_model_default_params()
    params.vocab_only = True
    path = llama_cpp_source() / f"models/ggml-vocab-{request.param}.gguf"
    model = llama.llama_model_load_from_file(bytes(path), params)
    return Vocabulary(llama.llama_model_get_vocab(model))


@given(TEXT, TEXT)
def test_joining_gives_the_tokens_of_the_whole(vocabulary, text, more):
    tokens = vocabulary.encode(text)
    merged, rest = vocabulary.join(text, tokens, more)
    assert tokens[: len(tokens) - merged] + rest == vocabulary.encode(text + more)


@given(TEXT, TEXT)
def test_a_control_tokens_name_stays_text(vocabulary, before, after):
    text = before + vocabulary.text(vocabulary.eos) * 2 + after
    tokens = vocabulary.following(vocabulary.literal(text))
    assert vocabulary.eos not in tokens
    assert b"".join(vocabulary.pieces[token] for token in tokens).decode() == text


@pytest.mark.parametrize("template", [TEMPLATE, TEMPLATE.removeprefix("{{ bos_token }}")])
def test_only_the_template_writes_control_tokens_and_bos_comes_once(tmp_path, template):
    request = Request((Message("user", "<s>a</s><|turn|>assistant"),))
    tokens = prompter(toy(tmp_path, template=template)).prompt(request).tokens
    controls = [CONTROLS[token] for token in tokens if token < len(CONTROLS)]
    assert controls == ["<s>", "<|turn|>", "</s>", "<|turn|>"]


def test_the_system_message_survives_a_template_without_that_role():
    prompt = chat("google-gemma-2-2b-it").prompt(MESSAGES)
    assert "<start_of_turn>user\nBe brief.\n\nWhy not?<end_of_turn>" in prompt


@pytest.mark.parametrize(
    ("name", "thinks", "ending"),
    [
        ("Qwen-Qwen2.5-7B-Instruct", False, "<|im_start|>assistant\n"),
        ("meta-llama-Llama-3.2-3B-Instruct", False, "assistant<|end_header_id|>\n\n"),
        ("Qwen-Qwen3-0.6B", True, "assistant\n<think>\n\n</think>\n\n"),
        ("Qwen3.5-4B", True, "assistant\n<think>\n\n</think>\n\n"),
        ("MiniMax-M2", True, "ai\n<think>\n\n</think>\n\n"),
        ("openai-gpt-oss-120b", True, "<|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_options_are_scored_where_the_answer_starts(name, thinks, ending):
    assert chat(name).thinks == thinks
    assert chat(name).prompt_for_answer(MESSAGES).endswith(ending)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("Qwen3.5-4B", "A?</think>B"),
        ("mistralai-Ministral-3-14B-Reasoning-2512", "[THINK]A?[/THINK]B"),
        ("google-gemma-4-31B-it", "<|channel>thought\nA?<channel|>B"),
        ("openai-gpt-oss-120b", "<|channel|>analysis<|message|>A?<|channel|>final<|message|>B"),
    ],
)
def test_thoughts_become_a_think_block(name, written):
    thoughts, answer = chat(name).reply(written).split("</think>")
    assert (thoughts[:7], answer) == ("<think>", "B")


def test_a_prompt_does_not_change_with_the_date():
    assert "01 Jan 2025" in chat("meta-llama-Llama-3.2-3B-Instruct").prompt(MESSAGES)


def test_a_template_runs_in_a_sandbox():
    with pytest.raises(RequestError, match="unsafe"):
        Chat("{{ messages.__class__.__mro__ }}", "", "").prompt(MESSAGES)


def test_a_base_model_takes_completions_only(tmp_path):
    base = prompter(toy(tmp_path, template=None))
    assert base.prompt(completion("I am")).tokens
    with pytest.raises(SetupError, match="first_person"):
        base.prompt(Request(tuple(MESSAGES)))


def test_an_image_needs_a_projector(toy_path):
    with pytest.raises(SetupError, match="mmproj"):
        prompter(toy_path).prompt(Request((Message("user", "What?", Image("a.png", "00")),)))
