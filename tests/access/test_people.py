from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest

from likelier import clock
from likelier.access import links, passwords, people, sessions
from likelier.access.links import Purpose
from likelier.access.throttle import Visitor
from likelier.errors import ConflictError, InvalidError, LikelierError, NotFoundError
from tests.support.people import PASSWORD

ADA, BOB = "ada@example.com", "bob@example.com"
HOME = Visitor("192.0.2.1")


def successes(*calls):
    def attempt(call):
        try:
            call()
        except LikelierError:
            return False
        return True

    with ThreadPoolExecutor(len(calls)) as pool:
        return sum(pool.map(attempt, calls))


def roles(database):
    return {person.email: person.role for person in people.list_people(database)}


def test_of_several_hosts_setup_links_exactly_one_makes_an_admin(database):
    tokens = [people.setup_link_token(database) for _ in range(3)]
    assert all(links.find(database, Purpose.SETUP, token) for token in tokens)
    racing = [partial(people.set_up, database, t, f"{t}@example.com", PASSWORD) for t in tokens]
    assert successes(*racing) == 1
    assert list(roles(database).values()) == ["admin"]
    assert people.setup_link_token(database) is None


@pytest.mark.only("sqlite")
def test_a_refused_password_does_not_use_up_the_link(database):
    token = people.setup_link_token(database)
    with pytest.raises(InvalidError, match="at least 10"):
        people.set_up(database, token, ADA, "short")
    assert people.set_up(database, token, " Ada@Example.com ", PASSWORD) == ADA


def test_an_invitation_works_once_and_for_its_own_purpose(database):
    token = people.invite(database, BOB, "editor")
    with pytest.raises(NotFoundError):
        people.set_up(database, token, BOB, PASSWORD)
    accept = partial(people.accept_invitation, database, token, PASSWORD)
    assert successes(accept, accept) == 1
    assert roles(database) == {BOB: "editor"}
    with pytest.raises(InvalidError, match="already has an account"):
        people.invite(database, BOB, "admin")


@pytest.mark.only("sqlite")
def test_an_invitation_ends_when_replaced_withdrawn_or_a_week_old(database, travel):
    replaced, withdrawn = (people.invite(database, BOB, role) for role in ("admin", "viewer"))
    old = people.invite(database, ADA, "viewer")
    assert [link.role for link in links.invitations(database)] == ["viewer", "viewer"]
    people.withdraw_invitation(database, BOB)
    for token, days in ((replaced, 0), (withdrawn, 0), (old, 7)):
        travel(clock.now() + timedelta(days=days))
        with pytest.raises(NotFoundError):
            people.accept_invitation(database, token, PASSWORD)


@pytest.mark.only("sqlite")
def test_a_demoted_admins_links_stop_working(database):
    for email in (ADA, BOB):
        people.create_person(database, email, PASSWORD)
    invitation = people.invite(database, "bob2@example.com", "admin", issuer=BOB)
    reset = people.link_token(database, Purpose.RESET, ADA, issuer=BOB)
    people.change_role(database, BOB, "viewer")
    for purpose, token in ((Purpose.INVITE, invitation), (Purpose.RESET, reset)):
        with pytest.raises(NotFoundError):
            links.find(database, purpose, token)


def test_there_is_always_an_admin_left(database):
    for email in (ADA, BOB):
        people.create_person(database, email, PASSWORD)
    remove = partial(people.remove_person, database, ADA)
    demote = partial(people.change_role, database, BOB, "viewer")
    assert successes(remove, demote) == 1
    [last] = [email for email, role in roles(database).items() if role == "admin"]
    with pytest.raises(ConflictError, match="only admin"):
        people.remove_person(database, last)


def test_a_reset_replaces_the_password_and_ends_every_session(database):
    people.create_person(database, ADA, PASSWORD)
    session = sessions.start_session(database, ADA)
    token = people.link_token(database, Purpose.RESET, ADA)
    assert sessions.identify_session(database, session).name == ADA
    passwords.reset_password(database, token, "caf\u00e9 au lait")
    assert sessions.identify_session(database, session) is None
    assert passwords.check_password(database, ADA, "cafe\u0301 au lait", HOME) == ADA
    with pytest.raises(InvalidError):
        passwords.check_password(database, ADA, PASSWORD, HOME)


@pytest.mark.only("sqlite")
def test_a_session_ends_after_thirty_days(database, travel):
    people.create_person(database, ADA, PASSWORD)
    session = sessions.start_session(database, ADA)
    travel(clock.now() + timedelta(days=30))
    assert sessions.identify_session(database, session) is None


def test_hosts_that_start_together_agree_on_the_cookie_secret(database):
    with ThreadPoolExecutor(4) as pool:
        [secret] = set(pool.map(sessions.cookie_secret, [database] * 4))
    assert len(secret) == 40
