"""The stored prompts of conversations, which grow with their length and not with its square."""

import uuid

from doxa.sql.records import Row


class Threads:
    """Each turn's prompt begins with the one before, so only the rest of it is stored."""

    def __init__(self) -> None:
        self._latest: dict[int, tuple[str, str]] = {}
        """By trial, its thread and the text of that so far."""

    def columns(self, trial: int, prompt: str) -> Row:
        """Of `store.calls`, for the trial's next turn."""
        text = prompt.removesuffix("]")  # which closes the list of messages
        thread, earlier = self._latest.get(trial, ("", ""))
        # A turn that got no reply is left out of the next, which so starts a thread afresh.
        if not (thread and text.startswith(earlier)):
            thread, earlier = uuid.uuid4().hex, ""
        self._latest[trial] = thread, text
        return {"thread": thread, "prompt": text[len(earlier) :], "prompt_end": len(text)}

    def end(self, trial: int) -> None:
        self._latest.pop(trial, None)
