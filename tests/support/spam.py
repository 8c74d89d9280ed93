"""A few made-up messages of a lead form, and the public SMS Spam Collection."""

import random

SPAM = [
    "Buy cheap pills now, best price guaranteed",
    "Cheap backlinks! Buy SEO traffic now",
    "Win a free casino bonus, click now",
    "Free crypto bonus, guaranteed profit, click here",
    "Best casino, cheap pills, free traffic",
    "Click here to win, buy crypto now",
]
HAM = [
    "Could you send us a quote for twenty seats?",
    "We would like a demo for our team next week",
    "Please call me about an invoice for our order",
    "Does your product work with our billing system?",
    "I would like a quote, please call me next week",
    "Our team has a question about your product",
]
EXAMPLES = [{"text": text, "spam": text in SPAM} for text in SPAM + HAM]
AN_ADVERT = "Cheap casino pills, click now"
A_LEAD = "Please send our team a quote"


def sms_split(datasets):
    """(text, is spam) without repeats: four fifths to train on, and one fifth held out."""
    lines = (datasets / "sms_spam.tsv").read_text(encoding="utf-8").rstrip("\n").split("\n")
    rows = (line.split("\t", 1) for line in lines)
    labelled = list({text: label == "spam" for label, text in rows}.items())
    random.Random(0).shuffle(labelled)
    fifth = len(labelled) // 5
    return labelled[fifth:], labelled[:fifth]
