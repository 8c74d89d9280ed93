"""Keeps people's text as text in Markdown and in chat."""

import re

# Only what can take effect inside a line is escaped, so that the source stays readable. No
# template starts a line with such text.
_MARKUP = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
_ENTITY = re.compile(r"&(?=\\?#?\w+;)")
_TAG = re.compile(r"<(?![\d.]+%)")
# What begins a mention, a link or a tag in some chat, whatever escaping it got on the way there.
_TRIGGER = re.compile(r"@|<(?![\d.]+%)|\](?=[(\[])|:(?=//)|&(?=#?\w+;)")


def markdown(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))
    return _TAG.sub("&lt;", _ENTITY.sub("&amp;", escaped))


def chat(text: str) -> str:
    """Chats have no escape for @channel. An invisible space stops it, and changes no look."""
    defused = _TRIGGER.sub("\\g<0>\N{ZERO WIDTH SPACE}", " ".join(text.splitlines()))
    return _MARKUP.sub(r"\\\g<0>", defused)
