"""Tell a service that is down from a request that cannot be answered."""

import asyncio
import random

from doxa.adapters.hosted.failures import Garbled, TimedOut, Unreachable, Unreadable
from doxa.adapters.types import CallError, Message, Request, SetupError
from doxa.daemon.senders.sender import Call

SOUND_REQUEST = Request((Message("user", "Reply with OK."),))
"""What checks a service that has not yet answered one of the study's own."""
STRIKES = 10
"""A call is given up after this many failures while other requests were succeeding."""
UNREADABLE_TRIES = 4
"""Each is paid for, but a reply may have been damaged on its way."""
UNREADABLE_CALLS = 8
"""So many calls in a row with unreadable replies are the service's fault."""
NEW_UNTIL = 200
"""Successes before which the service's limits count as unknown."""
OUTAGE_FROM = 10
"""Failures in a row. After them one request at a time probes the service, ever less often."""
CHECK_FROM = 4
"""Unexplained failures of one call, after which a sound request is sent to check the service."""
LONGEST_RETRY_DELAY, LONGEST_PROBE_DELAY = 2, 30
WRONG_ADDRESS_SECONDS = 45
THROTTLED_SECONDS = 900


def retry_delay(call: Call) -> float:
    return min(0.1 * 2.0 ** min(call.failures, 9), LONGEST_RETRY_DELAY) * random.uniform(0.5, 1)


class Health:
    """A failure counts against a call only if the service is answering others."""

    def __init__(self) -> None:
        self.ever_replied = False
        self.window = 1
        """The most to have in flight. It starts at one, so that a bad set-up costs one request, and
        each reply adds one."""
        self.outage: str | None = None
        """The latest error, while the service is down."""
        self.next_probe = 0.0
        self._time = asyncio.get_running_loop().time
        self._successes = self._streak = self._unreadable = 0
        self._failing_since = 0.0
        self._throttled_since: float | None = None

    @property
    def is_new(self) -> bool:
        return self._successes < NEW_UNTIL

    @property
    def has_succeeded(self) -> bool:
        """Since this sender began."""
        return self._successes > 0

    def succeeded(self) -> None:
        self.ever_replied = True
        self.window += 1
        self.outage = self._throttled_since = None
        self._successes += 1
        self._streak = self._unreadable = 0
        self.next_probe = 0.0

    def throttled(self, error: CallError) -> None:
        """Raises `SetupError` for the lasting quotas that look like a passing limit."""
        if self._throttled_since is None:
            self._throttled_since = self._time()
        elif self._time() - self._throttled_since > THROTTLED_SECONDS:
            minutes = THROTTLED_SECONDS // 60
            raise SetupError(
                f"The service has refused every request for {minutes} minutes. {error}"
            )

    def failed(self, error: CallError) -> None:
        """Raises `SetupError` if nothing at this address has ever answered."""
        now = self._time()
        if not self._streak:
            self._failing_since = now
        self._streak += 1
        lasted = now - self._failing_since
        if self._streak >= OUTAGE_FROM or not self.has_succeeded:
            self.window, self.outage = 1, str(error)
            delay = min(0.1 + lasted / 4, LONGEST_PROBE_DELAY)
            self.next_probe = now + delay * random.uniform(0.5, 1)
        wrong_address = isinstance(error, Unreachable | Garbled) and not self.ever_replied
        if wrong_address and lasted > WRONG_ADDRESS_SECONDS:
            raise SetupError(f"Check base_url, and that the server is running. {error}")

    def hopeless(self, call: Call, error: CallError) -> bool:
        """Counts a failure of the call, and says whether to give it up.

        Raises `SetupError` if the service bills for reply after reply that cannot be read.
        """
        call.failures += 1
        if isinstance(error, Unreadable):
            call.unreadable += 1
            self._unreadable += call.unreadable == 1
            if self._unreadable >= UNREADABLE_CALLS:
                raise SetupError(f"{self._unreadable} replies in a row could not be read. {error}")
            return call.unreadable >= UNREADABLE_TRIES
        if isinstance(error, Unreachable):
            return False
        weight = 2 if isinstance(error, TimedOut) else 1
        if call.successes_seen == self._successes:
            call.unexplained += weight
            return False
        call.successes_seen, call.unexplained = self._successes, 0
        call.strikes += weight
        return call.strikes >= STRIKES

    def needs_check(self, call: Call) -> bool:
        """Whether only a check of the service can show where the fault lies."""
        return call.unexplained >= CHECK_FROM

    def check_passed(self, call: Call) -> None:
        """The service is sound, so the call is given up after two more failures."""
        call.strikes += STRIKES - 2
