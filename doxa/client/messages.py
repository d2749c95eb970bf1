"""Messages on the socket: the sizes of two parts, a JSON object, and optional bytes.

A connection carries one request. `watch` is answered many times, and every other request once.
"""

import struct
from typing import Any

import orjson

from doxa.errors import DoxaError, InputError

HEADER = struct.Struct("!QQ")
MAX_JSON_BYTES = 50_000_000
MAX_DATA_BYTES = 2_000_000_000


def encode(message: dict[str, Any], data: bytes = b"") -> bytes:
    text = orjson.dumps(message)
    header = HEADER.pack(len(text), len(data))
    sizes(header)
    return b"".join((header, text, data))


def sizes(header: bytes) -> tuple[int, int]:
    text, data = HEADER.unpack(header)
    if text > MAX_JSON_BYTES or data > MAX_DATA_BYTES:
        raise InputError(
            f"A message to or from the daemon may hold at most {MAX_JSON_BYTES // 10**6} MB of "
            f"text and {MAX_DATA_BYTES // 10**9} GB of data."
        )
    return text, data


def encode_error(error: DoxaError) -> bytes:
    return encode({"error": str(error), "input": isinstance(error, InputError)})


def raise_any_error(message: dict[str, Any]) -> None:
    if "error" in message:
        raise (InputError if message["input"] else DoxaError)(message["error"])
