"""A conversation as the text that the model was trained on, by its own chat template."""

import re
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any

from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from doxa.adapters.markers import THOUGHT_END, THOUGHT_START
from doxa.adapters.types import Message, RequestError, SetupError

OPEN_THOUGHT = re.compile(rf"(?=[<\[◁])({THOUGHT_START.pattern})(\s*)$", re.IGNORECASE)
"""A tag with which a template leaves the model thinking."""
THINKING_SIGNS = re.compile(r"think[>\]]|thinking|reasoning|<\|channel", re.IGNORECASE)
PROBE = "Doxa probe"
QUESTION = Message("user", "Why?")
FIRST_QUESTION = Message("user", "Would a farmer of 60 vote for A. the left or B. the right?")
"""What a model is asked once, to see whether it begins by thinking."""
_OWN_THOUGHT = re.compile(rf"\s*(?=[<\[◁])({THOUGHT_START.pattern})(?<=[>\]▷])(\n?)", re.IGNORECASE)
_THINKING_OFF = {"enable_thinking": False, "thinking": False, "thinking_budget": 0}


class _Formatter(Jinja2ChatFormatter):
    @staticmethod
    def strftime_now(f: str) -> str:
        """Some templates state the date. A fixed one keeps a prompt the same from day to day."""
        return date(2025, 1, 1).strftime(f)


class Chat:
    def __init__(self, template: str, bos: str, eos: str, reasoning: str | None = None) -> None:
        self._formatter = _Formatter(template, eos_token=eos, bos_token=bos)
        self.thinks = bool(THINKING_SIGNS.search(template))
        self._thinking_on: dict[str, Any] = {}
        self._may_think = reasoning != "none"
        if reasoning and self._may_think:
            if "reasoning_effort" not in template:
                raise SetupError(
                    f'The model\'s chat template takes no reasoning effort such as "{reasoning}". '
                    'Set reasoning = "none", or remove it.'
                )
            self._thinking_on = {"reasoning_effort": reasoning, "enable_thinking": True}
        self._empty_thought: str | None = None
        """What closes the thought with which the model begins. None until it has been heard."""
        self._in_parts = False
        self._in_parts = PROBE not in self._probe(Message("user", PROBE))
        self._has_system = PROBE in self._probe(Message("system", PROBE), QUESTION)

    @property
    def writes_thoughts(self) -> bool:
        return self.thinks and self._may_think

    def first_prompt(self) -> str:
        """With thinking off, as far as the template can see to that."""
        return self._probe(FIRST_QUESTION, think=False)

    def hear(self, first_words: str) -> None:
        """Takes what the model wrote after `first_prompt`. A template does not show whether its
        model thinks: some that always do have no sign of it, and some that never do have one."""
        thought = _OWN_THOUGHT.match(first_words)
        self._empty_thought = (
            thought[1] + thought[2] + _closing(*thought.groups()) if thought else ""
        )
        self.thinks |= bool(thought)

    def prompt(self, messages: Sequence[Message]) -> str:
        """Ends where the model starts to write, or to think."""
        if not self._may_think:
            return self.prompt_for_answer(messages)
        return self._render(self._with_known_roles(messages))

    def prompt_for_answer(self, messages: Sequence[Message]) -> str:
        """Ends where the visible answer starts, with no thought before it."""
        text = self._render(self._with_known_roles(messages), think=False)
        if thought := OPEN_THOUGHT.search(text[-40:]):
            return text + _closing(*thought.groups())
        opening = self._answer_opening
        if self._empty_thought == "" and _OWN_THOUGHT.match(opening):
            return text
        return text + (opening if opening.strip() else self._empty_thought or opening)

    def reply(self, written: str) -> str:
        """A reply whose thoughts, however the model marks them, are in a <think> block."""
        if not self.writes_thoughts:
            return written
        text = THOUGHT_END.sub("</think>", THOUGHT_START.sub("<think>", written))
        opening = self._answer_opening.strip()
        if opening and opening in text and "</think>" not in text:
            thoughts, _, answer = text.rpartition(opening)
            return f"<think>{thoughts}</think>{answer}"
        return f"<think>{text}" if self._opens_thought else text

    @cached_property
    def _opens_thought(self) -> bool:
        return bool(OPEN_THOUGHT.search(self._probe(QUESTION)))

    @cached_property
    def _answer_opening(self) -> str:
        """What a finished reply has between the prompt and its text, such as a channel's name."""
        prompt = self._probe(QUESTION, think=False)
        finished = self._probe(QUESTION, Message("assistant", PROBE), think=False, ask=False)
        opening, found, _ = finished.removeprefix(prompt).partition(PROBE)
        return opening if self.thinks and found and finished.startswith(prompt) else ""

    def _with_known_roles(self, messages: Sequence[Message]) -> Sequence[Message]:
        if self._has_system or messages[0].role != "system" or len(messages) < 2:
            return messages
        system, first, *rest = messages
        return [first._replace(content=f"{system.content}\n\n{first.content}"), *rest]

    def _probe(self, *messages: Message, think: bool = True, ask: bool = True) -> str:
        try:
            return self._render(messages, think, ask)
        except RequestError:
            return ""

    def _render(self, messages: Sequence[Message], think: bool = True, ask: bool = True) -> str:
        turns: list[Any] = [
            {"role": role, "content": [{"type": "text", "text": text}] if self._in_parts else text}
            for role, text, _ in messages
        ]
        switches: dict[str, Any] = self._thinking_on if think else _THINKING_OFF
        self._formatter.add_generation_prompt = ask
        try:
            return self._formatter(messages=turns, **switches).prompt
        except Exception as error:  # A template is a program, and can fail in any way.
            cause = " ".join(str(error).split())
            raise RequestError(f"The model's chat template refused the prompt: {cause}") from None


def _closing(start: str, gap: str) -> str:
    """What ends a thought that has just begun with this tag and this space."""
    end = start.replace("START", "END").replace("start", "end").replace("begin", "end")
    return f"{gap}{end if end != start else f'{start[0]}/{start[1:]}'}{gap * 2}"
