import base64
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from llama_cpp import Llama, llama_get_logits_ith, mtmd_cpp
from llama_cpp.llama_chat_format import MTMDChatHandler

from doxa.adapters import pictures
from doxa.adapters.gguf import vision
from doxa.adapters.types import Message, Option, Request, RequestError, SetupError
from tests.gguf.models import vision_model
from tests.gguf.oracle import evaluated

COLOURS = ("Red", "Blue")
QUESTION = "What colour is this? Answer with one word."
OPTIONS = tuple(Option(colour, (f" {colour}",)) for colour in COLOURS)


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("images") / "picture.png" for _ in COLOURS]
    for colour, path in zip(COLOURS, paths, strict=True):
        PIL.Image.new("RGB", (64, 64), colour).save(path)
    return [pictures.inspect(path) for path in paths]


@pytest.fixture(scope="module")
def answer(load):
    model, projector = vision_model("f16")
    return load(model, mmproj=str(projector))


def ask(image, text=QUESTION, **fields):
    return Request((Message("user", text, image),), answer_tokens=4, **fields)


@pytest.mark.extra("clip")
def test_an_image_is_encoded_once_for_all_calls_about_it(answer, images, monkeypatch):
    written = answer([ask(image) for image in images], temperature=0)
    assert [reply.text.strip(" .") for reply in written] == list(COLOURS)
    monkeypatch.delattr(mtmd_cpp, "mtmd_encode_chunk")
    red, blue = answer([ask(image, options=OPTIONS) for image in images])
    assert red.probabilities[0] > 0.5 and blue.probabilities[1] > 0.5
    assert evaluated([red, blue]) == 2
    assert answer([ask(images[0], "Describe it.")], caller=1)[0].input_tokens > 64


@pytest.mark.extra("clip")
def test_scores_equal_the_chat_handlers(answer, images):
    model, projector = vision_model("f16")
    handler = MTMDChatHandler(clip_model_path=str(projector), verbose=False)
    peer = Llama(str(model), chat_handler=handler, n_threads=1, n_threads_batch=1, verbose=False)
    url = "data:image/png;base64," + base64.b64encode(Path(images[0].path).read_bytes()).decode()
    content = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": QUESTION}]
    usage = peer.create_chat_completion([{"role": "user", "content": content}], max_tokens=1)[
        "usage"
    ]
    logits = np.ctypeslib.as_array(llama_get_logits_ith(peer.ctx, -1), (peer.n_vocab(),))
    (red,) = peer.tokenize(b" Red", add_bos=False)
    (reply,) = answer([ask(images[0], options=OPTIONS)])
    assert reply.input_tokens == usage["prompt_tokens"]
    expected = np.exp(Llama.logits_to_logprobs(logits)[red])
    assert reply.probabilities[0] == pytest.approx(expected, abs=0.005)


@pytest.mark.extra("clip")
def test_the_cache_of_encodings_is_bounded(answer, images, monkeypatch):
    monkeypatch.setattr(vision, "CACHE_BYTES", 0)
    answer([ask(images[0], options=OPTIONS)])
    (forgotten,) = answer([ask(images[0]._replace(path="absent.png"))])
    assert isinstance(forgotten, RequestError)


def test_a_file_that_is_no_projector(load, toy_path):
    with pytest.raises(SetupError, match="projector"):
        load(toy_path, mmproj=str(toy_path))
