"""Keeps people's text as text in Markdown and in chat.

Only what can take effect inside a line is escaped, so that the source stays readable. No template
starts a line with such text.
"""

import re

_INLINE = r"[\\`*\[\]~]|(?<![^\W_])_|_(?![^\W_])"
_BARE_LINK = r":(?=//)|(?<=[wW]{3})\."
_ENTITY = r"&(?=\\?#?\w+;)"

_IN_MARKDOWN = re.compile(rf"{_INLINE}|{_BARE_LINK}|[|#$]")
_AS_ENTITY = re.compile(rf"{_ENTITY}|<(?!0\.0*1[% ](?!\S*@))")  # but not "<0.0001%" or "<0.001 pp"
_IN_CHAT = re.compile(rf"{_INLINE}|<")
# What begins a mention, a link or a spoiler in some chat, whatever escaping it got on the way.
_TRIGGER = re.compile(rf"@|<(?!\d)|\](?=[(\[])|\|(?=\|)|{_BARE_LINK}|{_ENTITY}")


def markdown(text: str) -> str:
    escaped = _backslashed(_IN_MARKDOWN, text)
    return _AS_ENTITY.sub(lambda found: "&lt;" if found[0] == "<" else "&amp;", escaped)


def chat(text: str) -> str:
    """Chats have no escape for @channel. An invisible space stops it, and changes no look."""
    return _backslashed(_IN_CHAT, _TRIGGER.sub("\\g<0>\N{ZERO WIDTH SPACE}", text))


def _backslashed(markup: re.Pattern[str], text: str) -> str:
    return markup.sub(r"\\\g<0>", " ".join(text.splitlines()))
