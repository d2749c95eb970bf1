"""What surrounds a reply's words: thoughts, end tokens and stop strings.

They mean the same in local, hosted and recorded replies, and are defined only here.
"""

import re
from collections.abc import Sequence

_TAG = r"(?:\w{1,20}[:|])?(?:think|thinking|thoughts?|reasoning|scratchpad)(?::\w{1,20})?"
_THOUGHTS = (
    (rf"<{_TAG}>", rf"</{_TAG}>"),  # DeepSeek, Qwen, Seed, MiniMax and most others
    (r"\[think\]", r"\[/think\]"),  # Mistral
    ("◁think▷", "◁/think▷"),  # Kimi
    (r"<\|channel>thought", r"<channel\|>"),  # Gemma 4
    ("<unused94>", "<unused95>"),  # MedGemma
    (r"<\|channel\|>analysis", r"<\|channel\|>final(?:[ <|\w>]{0,30}?<\|message\|>)?"),  # gpt-oss
    (r"<\|start_thinking\|>", r"<\|end_thinking\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"\AHere are my reasoning steps:", r"\[begin final response\]"),  # Apriel
    (r"\AHere is my thought process:", "(?-i:Here is my response:)"),  # Granite
    # Servers that drop special tokens leave the channels' names of gpt-oss and Gemma 4 behind.
    (r"\A(?-i:analysis(?=[^\sa-z:,.])|thought\n)", "assistantfinal"),
)
THOUGHT_START = re.compile("|".join(start for start, _ in _THOUGHTS), re.IGNORECASE)
THOUGHT_END = re.compile("|".join(end for _, end in _THOUGHTS), re.IGNORECASE)
_THOUGHT_MARKER = re.compile(
    f"(?P<start>{THOUGHT_START.pattern})|{THOUGHT_END.pattern}", re.IGNORECASE
)

_END_TOKEN = re.compile(
    r"</s>|<(?:\w{1,20}:)?eos>|<end_of_(?:turn|sentence|utterance)>|<turn\|>|\[end final response\]"
    r"|<[|｜](?:end|return|endoftext|im_end|role_end|assistant_end|end_response|user"
    r"|eo[tms](?:_id)?|end[_▁]of[_▁](?:text|turn|turn_token|sentence|msg))[|｜]>|\[\|endofturn\|\]",
    re.IGNORECASE,
)
_OTHER_TOKEN = re.compile(
    r"(?:<\|(?:im_start|start|start_header_id)\|>|<start_of_turn>|<\|turn>)(?:assistant|model)"
    r"|<[|｜][\w▁]{1,30}[|｜]>|<(?:s|bos|pad)>|\A(?-i:final(?=[A-Z0-9]))",
    re.IGNORECASE,
)


def visible_text(text: str) -> str:
    """What the model said to its reader: no thoughts, no tokens, and nothing past an end token."""
    said = "\n".join(text[start:end] for start, end in _spoken(text))
    turns = (_OTHER_TOKEN.sub("", turn).strip() for turn in _END_TOKEN.split(said))
    return next(filter(None, turns), "")


def stop_at(text: str, stops: Sequence[str]) -> int | None:
    """Where the first stop string starts. One in a thought, or before any word, does not count."""
    begun = False
    for start, end in _spoken(text) if stops else ():
        if not begun:
            start = end - len(text[start:end].lstrip())
            begun = start < end
        places = [place for stop in stops if stop and (place := text.find(stop, start, end)) >= 0]
        if places:
            return min(places)
    return None


def _spoken(text: str) -> list[tuple[int, int]]:
    """The spans outside thoughts.

    An unclosed thought runs to the end. One that is only closed began in the chat template.
    """
    spans: list[tuple[int, int]] = []
    indent = len(text) - len(text.lstrip())
    start, thinking = 0, False
    for marker in _THOUGHT_MARKER.finditer(text[indent:]):
        if not thinking:
            if marker["start"]:
                spans.append((start, indent + marker.start()))
            else:
                spans.clear()
        start, thinking = indent + marker.end(), bool(marker["start"])
    if not thinking:
        spans.append((start, len(text)))
    return spans
