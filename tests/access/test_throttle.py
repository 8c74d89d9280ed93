from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from likelier import clock
from likelier.access.throttle import (
    PER_ACCOUNT,
    PER_ADDRESS,
    PER_VISITOR,
    ThrottledError,
    Visitor,
    throttled,
)

ADA = "ada@example.com"
HOME, ELSEWHERE = Visitor("192.0.2.1"), Visitor("192.0.2.2")


def may_try(database, visitor, email=ADA, right=False):
    try:
        with throttled(database, email, visitor):
            if not right:
                raise PermissionError
    except ThrottledError:
        return False
    except PermissionError:
        pass
    return True


def test_guesses_sent_together_all_count(database):
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: may_try(database, HOME), range(16))) == PER_VISITOR
    assert not may_try(database, HOME, right=True)
    assert may_try(database, ELSEWHERE)


def test_the_wait_ends_however_often_it_was_tried_meanwhile(database, travel):
    start = clock.now()
    assert all(may_try(database, HOME) for _ in range(PER_VISITOR))
    travel(start + timedelta(minutes=14))
    assert not may_try(database, HOME)
    travel(start + timedelta(minutes=16))
    assert may_try(database, HOME)


@pytest.mark.only("sqlite")
def test_one_address_cannot_try_account_after_account(database):
    tried = [may_try(database, HOME, f"{n}@example.com") for n in range(PER_ADDRESS + 5)]
    assert sum(tried) == PER_ADDRESS


@pytest.mark.only("sqlite")
def test_many_addresses_share_one_allowance_but_a_known_browser_has_its_own(database):
    tried = [may_try(database, Visitor(f"198.51.100.{n}")) for n in range(PER_ACCOUNT + 5)]
    assert sum(tried) == PER_ACCOUNT
    assert not may_try(database, HOME, right=True)
    assert may_try(database, HOME._replace(browser="known"), right=True)


@pytest.mark.only("sqlite")
def test_signing_in_uses_up_nothing_and_forgives_earlier_slips(database):
    assert all(may_try(database, HOME, right=True) for _ in range(PER_ADDRESS + 1))
    for _ in range(2):
        assert all(may_try(database, HOME) for _ in range(PER_VISITOR - 1))
        assert may_try(database, HOME, right=True)
