"""Mail, Slack, Teams and the like, through Apprise. It is slow to import: import this lazily."""

import logging
import re

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat
from apprise.plugins.email.base import NotifyEmail

from likelier.delivery.causes import cause_in, silence_libraries
from likelier.delivery.message import Message, Outcome

_MOST_IN_CHAT = 12_000  # characters
# Apprise counts these as plain text, though they render Markdown.
_RENDER_MARKDOWN = ("NotifyMattermost", "NotifyZulip")
# Teams takes 28 KB, where Apprise says 1,000 characters.
_ROOMY = ("NotifyWorkflows",)

silence_libraries()
# The cause of a failure is logged at this level. It goes no further than `send`.
logging.getLogger("apprise").setLevel(logging.DEBUG)


def service_at(url: str) -> NotifyBase | None:
    asset = AppriseAsset(
        app_id="Likelier",
        app_desc="Likelier",
        async_mode=False,
        http_redirects=False,
        image_url_mask="",
        image_url_logo="",
    )
    try:
        return Apprise.instantiate(url, asset=asset)
    except ValueError:
        return None


def send(url: str, message_id: str, message: Message, reached: tuple[str, ...] = ()) -> Outcome:
    """`reached` are the mail recipients to whom an earlier attempt got through."""
    if (service := service_at(url)) is None:
        return Outcome("Apprise no longer knows this URL", retry=False)
    is_mail = isinstance(service, NotifyEmail)
    if isinstance(service, NotifyEmail):
        service.targets = [target for target in service.targets if target[1] not in reached]
        if reached and not service.targets:
            return Outcome()
        # Apprise makes a new Message-ID each time.
        service.headers["X-Likelier-Id"] = message_id
    if is_mail or _takes_whole_pages(service):
        title, body, form = _plain_subject(message.subject), message.html, NotifyFormat.HTML
    else:
        title, body, form = "", _chat(message, service), NotifyFormat.MARKDOWN
        if type(service).__name__ in _RENDER_MARKDOWN:
            form = NotifyFormat.TEXT
    with Apprise(service).notify(body, title, body_format=form, log_level=logging.DEBUG) as result:
        if result:
            return Outcome()
        said = "\n".join(e.message for e in result.logs() if "Payload" not in e.message[:60])
    cause = cause_in(said, f"{service.service_name} did not take the message")
    # Whoever has it must not get it again at each attempt for the sake of someone else.
    if re.search(r"(?m)^SMTP recipient " if is_mail else r"(?m)^Sent ", said):
        return Outcome(f"{cause}, for some of the recipients", retry=False)
    if reached := (*reached, *re.findall(r"(?m)^Sent Email to (\S+)$", said)):
        cause = f"{cause}, for some of the recipients"
    return Outcome(cause, reached=reached)


def _takes_whole_pages(service: NotifyBase) -> bool:
    """As do the services that send mail by an API, such as SES, SendGrid and Mailgun."""
    is_html = service.resolve_format() == NotifyFormat.HTML
    return is_html and service.title_maxlen > 0 and service.body_maxlen >= NotifyBase.body_maxlen


def _plain_subject(subject: str) -> str:
    """A mail client would decode what looks like an RFC 2047 word, line breaks and all."""
    return subject.replace("=?", "=\N{ZERO WIDTH SPACE}?")


def _chat(message: Message, service: NotifyBase) -> str:
    most = _MOST_IN_CHAT if type(service).__name__ in _ROOMY else service.body_maxlen
    # The rest is for the line about what was cut, and for the service's own escaping.
    room = 0.85 * min(most, _MOST_IN_CHAT) - len(message.footer)
    kept: list[str] = []
    for paragraph in message.paragraphs:
        room -= len(paragraph) + 2
        if kept and room < 0:
            break
        kept.append(paragraph)
    if more := len(message.paragraphs) - len(kept) + message.left_out:
        kept.append(f"And {more:,} more.")
    return "\n\n".join([*kept, message.footer]).strip()
