"""Rate limits as each vendor enforces and reports them."""

import math

from tests.hosted import formats


class Bucket:
    """Refills steadily, and holds `seconds` of a minute's limit."""

    def __init__(self, limit, seconds):
        self.limit, self.rate = limit, limit / 60
        self.capacity = self.level = max(1, self.rate * seconds)
        self.at = None

    def wait(self, amount, now):
        self.level = min(self.capacity, self.level + (now - (self.at or now)) * self.rate)
        self.at = now
        return max(0, min(amount, self.capacity) - self.level) / self.rate

    def reset(self):
        return (self.capacity - self.level) / self.rate


class Window:
    """A counter that starts again every `seconds`."""

    def __init__(self, limit, seconds):
        self.limit, self.seconds = limit, seconds
        self.capacity = self.level = max(1, limit / 60 * seconds)
        self.ends = self.at = None

    def wait(self, amount, now):
        self.at, self.ends = now, self.ends or now + self.seconds
        while now >= self.ends:
            self.ends, self.level = self.ends + self.seconds, self.capacity
        return 0 if min(amount, self.capacity) <= self.level else self.reset()

    def reset(self):
        return self.ends - self.at


class Limits:
    """`seconds` is the span over which a minute's limit is enforced: at 1, as strictly as any."""

    def __init__(self, vendor, rpm=None, tpm=None, seconds=1, announce=True):
        self.vendor, self.announce = vendor, announce
        kind = Window if vendor in ("azure", "gemini") else Bucket
        limits = {"requests": rpm, "tokens": tpm}
        self.counters = {name: kind(limit, seconds) for name, limit in limits.items() if limit}

    def tokens(self, asked):
        if self.vendor == "openai":
            return max(asked.tokens, asked.cap or 0)
        return asked.tokens + (asked.cap or 0) if self.vendor == "azure" else asked.tokens

    def admit(self, asked, now):
        """Counts the request and returns 0, or else returns how long it should wait."""
        amounts = {"requests": 1, "tokens": self.tokens(asked)}
        wait = max((c.wait(amounts[name], now) for name, c in self.counters.items()), default=0)
        if not wait:
            for name, counter in self.counters.items():
                counter.level -= amounts[name]
        return wait

    def headers(self):
        headers = {}
        for name, counter in self.counters.items() if self.announce else ():
            values = {"limit": f"{counter.limit:.0f}", "remaining": f"{max(0, counter.level):.0f}"}
            if self.vendor == "anthropic":
                values["reset"] = formats.instant(counter.reset())
                name = name.replace("tokens", "input-tokens")
                headers |= {f"anthropic-ratelimit-{name}-{k}": v for k, v in values.items()}
            elif self.vendor != "gemini":
                reset = counter.reset()
                values["reset"] = f"{reset:.3f}s" if self.vendor == "openai" else f"{reset:.0f}"
                headers |= {f"x-ratelimit-{k}-{name}": v for k, v in values.items()}
        return headers

    def refusal(self, api, wait):
        """The headers and body of a 429, with the wait hinted at in the vendor's way."""
        message, headers, details = "Rate limit reached.", {}, None
        if self.vendor == "openai":
            message += f" Please try again in {math.ceil(wait * 1000)}ms."
        elif self.vendor == "azure":
            headers["retry-after-ms"] = str(math.ceil(wait * 1000))
        elif self.vendor == "anthropic":
            headers["retry-after"] = str(math.ceil(wait))
        else:
            kind = "type.googleapis.com/google.rpc.RetryInfo"
            details = [{"@type": kind, "retryDelay": f"{wait + 0.001:.3f}s"}]
        return headers, formats.error(api, 429, message, details=details)
