"""What Doxa's own processes do before they import libraries. A user's Python is left alone."""

import gc
import os


def start_lean() -> None:
    # Importing and asking make many objects and few cycles, so collecting often only costs time.
    gc.set_threshold(50_000, 20, 20)
    # NumPy and SciPy start a thread a core, which by default spins for 2 ** 28 cycles as it waits.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")
