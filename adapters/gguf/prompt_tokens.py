"""A request's messages as the model's tokens."""

from functools import cached_property
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from doxa.adapters.gguf.branches import Prompt
from doxa.adapters.gguf.chat import Chat
from doxa.adapters.gguf.model import Model
from doxa.adapters.gguf.vocabulary import Vocabulary
from doxa.adapters.types import Message, Request, RequestError, SetupError

if TYPE_CHECKING:
    from doxa.adapters.gguf.vision import Vision

IMAGE = "\ufdd1"
"""A noncharacter that keeps an image's place in the text."""


class Prompter:
    def __init__(self, model: Model, vision: "Vision | None", reasoning: str | None = None) -> None:
        self._model, self._vision, self._reasoning = model, vision, reasoning
        self.vocabulary = Vocabulary(model.vocabulary)

    @cached_property
    def chat(self) -> Chat:
        name, vocabulary = self._model.name, self.vocabulary
        if (template := self._model.chat_template()) is None:
            raise SetupError(
                f'{name} has no chat template. Use an instruct model, or style = "first_person".'
            )
        try:
            ends = vocabulary.text(vocabulary.bos), vocabulary.text(vocabulary.eos)
            return Chat(template, *ends, self._reasoning)
        except TemplateError as error:
            raise SetupError(f"The chat template of {name} cannot be read: {error}") from None

    def prompt(self, request: Request) -> Prompt:
        """All that is fed before the model's first choice."""
        images = [message.image for message in request.messages if message.image]
        first, *rest = texts = self._text(request).split(IMAGE)
        if len(rest) != len(images):
            raise RequestError("The model's chat template leaves an image out.")
        tokens = self.vocabulary.with_bos(self.vocabulary.encode(first))
        for image, text in zip(images, rest, strict=True):
            if self._vision is None:
                raise SetupError(f"{self._model.name} needs its `mmproj` file to see images.")
            tokens += self._vision.tokens(image) + self.vocabulary.encode(text)
        if not tokens or tokens[-1] < 0:
            raise RequestError("The prompt has no text to continue.")
        return Prompt(tokens, texts[-1])

    def _text(self, request: Request) -> str:
        messages = [self._marked(message) for message in request.messages]
        if request.completion:
            text = messages[0].content
        elif request.options or request.blanks:
            text = self.chat.prompt_for_answer(messages)
        else:
            text = self.chat.prompt(messages)
        return text + self._literal(request.blanks[0].before) if request.blanks else text

    def _marked(self, message: Message) -> Message:
        place = IMAGE if message.image else ""
        return message._replace(content=place + self._literal(message.content))

    def _literal(self, text: str) -> str:
        return self.vocabulary.literal(text.replace(IMAGE, ""))
