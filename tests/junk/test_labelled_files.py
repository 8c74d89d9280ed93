import gzip

import pytest

from likelier.errors import LikelierError
from likelier.files.reading.labelled import read_examples
from likelier.junk.words import words_of
from tests.support.api import conversion
from tests.support.spam import A_LEAD, AN_ADVERT, HAM, SPAM


def read(tmp_path, content):
    path = tmp_path / "labels"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(" ".join(words_of(each.text)), each.spam) for each in read_examples("labels", path)]


@pytest.mark.parametrize(
    "content",
    [
        'spam\t"Win, now\nham\tCafé "menu" please\n',
        'spam\t"Win,\nnow"\r\nham\t"Café ""menu"" please"\r\n',
        'label,text\nspam,"Win,\nnow"\n\nham,Café menu please\n',
        "Our leads\n\nid;Message;Is spam\n7;Win, now;yes\n8;Café menu please;no\n",
        "Win now,SPAM\nCafé menu please,Not spam\n".encode("utf-16"),
        "v1,v2,,\nspam,Win now,,\nham,Café menu,please,\n".encode("cp1252"),
        "spam;Win, now,\nham;Café, menu, please\n",
        gzip.compress("spam,Win now\nham,Café menu please\nham,\n".encode()),
        '{"text": "Win now", "spam": true}\n{"text": "Café menu please", "spam": false}\n',
    ],
    ids=range(9),
)
def test_the_same_examples_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == [("win now", True), ("café menu please", False)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "needs two columns"),
        ("label,text\n", "no labelled text"),
        ("7,spam,Win now\nham,Hello\n", "needs two columns"),
        ("1,Win now\n0,Hello\n", "needs two columns"),
        ("genuine,text\n1,Hello\n0,Win now\n", "needs two columns"),
        ("spam,Win now\nham,Hello\nmaybe,Hi\n", "row 3: the label is 'maybe'"),
        ("spam,Win now\nham,Hello\n,Hi\n", "row 3: the label is ''"),
        (f"spam,Win now\nham,{'long ' * 5000}\n", "row 2: text"),
        (bytes(range(256)), "labels"),
    ],
    ids=range(9),
)
def test_a_file_that_would_take_a_guess_is_refused(tmp_path, content, cause):
    with pytest.raises(LikelierError, match=cause):
        read(tmp_path, content)


def test_every_message_of_the_sms_collection_is_read(datasets):
    labels = [each.spam for each in read_examples("sms", datasets / "sms_spam.tsv")]
    assert (labels.count(False), labels.count(True)) == (4827, 747)


@pytest.mark.only("sqlite")
def test_a_filter_from_the_command_line(api, cli, tmp_path):
    path = tmp_path / "labels.tsv"
    path.write_text("".join(f"{'spam' if t in SPAM else 'ham'}\t{t}\n" for t in SPAM + HAM))
    refused = cli("spam", "train", path, "--metric", "lead", "--smoothing", 0)
    assert refused.exit_code == 1
    assert "With 0" in refused.output
    trained = cli("spam", "train", path, "--metric", "lead").output
    assert "6 real and 6 spam" in trained
    assert "No experiment has the metric 'lead'" in trained
    assert cli("spam", "list").output.startswith("lead: ")
    assert cli("spam", "check", AN_ADVERT, "--metric", "lead").output.startswith("Held")
    assert cli("spam", "check", A_LEAD, "--metric", "lead").output.startswith("Counted")
    api.send(conversion("u1", "lead", text=AN_ADVERT))
    assert cli("spam", "release", "--metric", "lead").output == "Released 1.\n"
    assert cli("spam", "delete", "--metric", "lead").exit_code == 0
    assert "No metric" in cli("spam", "list").output
