"""Limits how often one address may use a public key. Each worker counts for itself."""

import ipaddress
import math
import threading
from collections import OrderedDict
from collections.abc import Hashable

from likelier import clock

WINDOW = 60 * clock.SECOND
MAX_REMEMBERED = 50_000


class RateLimit:
    def __init__(self, per_minute: int, remembered: int = MAX_REMEMBERED) -> None:
        self._per_minute = per_minute
        self._remembered = remembered
        self._windows: OrderedDict[Hashable, list[int]] = OrderedDict()  # [start, requests]
        self._lock = threading.Lock()

    def wait(self, key_id: int | None, address: str) -> int:
        """Counts a request. Returns 0 if it may go ahead, or else the seconds until one may."""
        who = key_id, _subscriber(address)
        with self._lock:
            now = clock.now_micros()
            window = self._windows.get(who)
            if window is None or not 0 <= now - window[0] < WINDOW:
                window = self._windows[who] = [now, 0]
            self._windows.move_to_end(who)
            if len(self._windows) > self._remembered:
                self._windows.popitem(last=False)
            window[1] += 1
            if window[1] <= self._per_minute:
                return 0
        return math.ceil((window[0] + WINDOW - now) / clock.SECOND)


def _subscriber(address: str) -> Hashable:
    """With IPv6, one subscriber has a whole /64 of addresses."""
    if ":" in address:
        try:
            parsed = ipaddress.IPv6Address(address)
        except ValueError:
            return address[:64]
        return parsed.ipv4_mapped or parsed.packed[:8]
    return address[:64]
