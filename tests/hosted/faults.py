"""The faults that the loopback server can inject, by name."""

import random

_DAILY = [
    {
        "@type": "type.googleapis.com/google.rpc.QuotaFailure",
        "violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}],
    },
    {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3s"},
]

QUOTED = "I flagged a usage policy post on my credit balance, my API key and the temperature."
"""A prompt with words that also stand in services' errors."""

# Status, message, code and Gemini's details. {key} echoes the key, as some services do.
ERRORS = {
    "500": (500, "The server had an error with the request of {key}."),
    "503": (503, "The server is overloaded.", "server_is_overloaded"),
    "529": (529, "Overloaded"),
    "429": (429, "Slow down. Please try again in 20ms.", "slow_down"),
    "bad_key": (401, "Incorrect API key provided: {key}.", "invalid_api_key"),
    "no_model": (404, "The model does not exist.", "model_not_found"),
    "no_credit": (
        429,
        "You exceeded your monthly spending cap.",
        "organization_spend_limit_exceeded",
    ),
    "daily": (429, "Limit reached on requests per day (RPD).", "rate_limit_exceeded", _DAILY),
    "bad_setting": (400, "Unsupported value: 'temperature'.", "unsupported_value"),
    "too_long": (400, "The maximum context length is 8 tokens.", "context_length_exceeded"),
    "filtered": (400, "The prompt was filtered.", "content_filter"),
    "quoting": (400, f"Invalid input: '{QUOTED}'"),
    "rejected": (400, "Something about this request is wrong."),
}
# These are billed although no reply arrives in time.
LOSSES = ("hang", "drip", "late", "reset", "cut", "garbled", "huge")
OTHERS = ("html", "error_200", "redirect")

PASSING = (
    "500", "503", "529", "429", "html", "error_200", "hang", "drip", "late", "reset", "cut",
    "garbled",
)  # fmt: skip


def mixed(share, seed=0, kinds=PASSING):
    """A `fault` function that hits this share of requests."""
    rng = random.Random(seed)
    return lambda asked: rng.choice(kinds) if rng.random() < share else None


def in_turn(*names):
    """A `fault` function that gives the first requests these faults, None for a sound reply."""
    left = iter(names)
    return lambda asked: next(left, None)
