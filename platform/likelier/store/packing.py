"""Large, repetitive documents, made small enough to keep for years in a text column."""

import base64
import zlib


def pack(document: bytes) -> str:
    return base64.b64encode(zlib.compress(document)).decode()


def unpack(packed: str) -> bytes:
    return zlib.decompress(base64.b64decode(packed))
