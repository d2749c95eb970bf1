"""One prompt at a time, through llama-cpp-python's ordinary interface."""

import math

import numpy as np
from llama_cpp import Llama

from doxa.adapters.types import Message, Option, Request


class Oracle:
    def __init__(self, path, context=1024):
        self.llama = Llama(
            str(path), n_ctx=context, logits_all=True, n_threads=1, n_threads_batch=1, verbose=False
        )

    def tokens(self, text):
        return self.llama.tokenize(text.encode(), special=True)

    def log_chances(self, tokens):
        """For each token, those of every token that could follow it."""
        self.llama.reset()
        self.llama.eval(tokens)
        return Llama.logits_to_logprobs(self.llama.scores[: len(tokens)])

    def chance(self, prompt, more):
        start, tokens = len(self.tokens(prompt)), self.tokens(prompt + more)
        assert tokens[:start] == self.tokens(prompt)
        table = self.log_chances(tokens[:-1])
        return math.exp(sum(table[i - 1, tokens[i]] for i in range(start, len(tokens))))

    def probabilities(self, request):
        prompt = request.messages[0].content
        return [sum(self.chance(prompt, s) for s in option.spellings) for option in request.options]

    def lead(self, prompt, count):
        """The likeliest continuation, and by how much its closest choice was won."""
        tokens, margin = self.tokens(prompt), math.inf
        start = len(tokens)
        for _ in range(count):
            row = self.log_chances(tokens)[-1]
            margin = min(margin, np.ptp(np.sort(row)[-2:]))
            if row.argmax() == self.llama.token_eos():
                break
            tokens.append(int(row.argmax()))
        text = self.llama.detokenize(tokens[start:], tokens[:start], special=True)
        return text.decode(errors="replace"), margin


def completion(text, *spellings, **fields):
    options = tuple(Option(spelling, (spelling,)) for spelling in spellings)
    return Request((Message("user", text),), completion=True, options=options, **fields)


def evaluated(replies):
    return sum(reply.input_tokens - reply.cached_tokens for reply in replies)
