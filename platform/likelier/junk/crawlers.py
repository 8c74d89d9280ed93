"""Whether a user agent is a crawler's, by Matomo's list of bots.

That list leaves out HTTP libraries such as OkHttp, under whose names mobile apps' users arrive.
"""

from functools import lru_cache

_LONGEST = 512  # characters that are read; browsers and crawlers say who they are well before


def is_crawler(user_agent: str) -> bool:
    return _is_listed(user_agent[:_LONGEST])


@lru_cache(maxsize=20_000)
def _is_listed(user_agent: str) -> bool:
    from device_detector.parser import Bot  # slow to load, and many servers never see an agent

    return bool(Bot(user_agent, None).parse().is_bot())
