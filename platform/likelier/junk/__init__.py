"""Keeps crawlers and spam out of the counts.

screen.py judges events as they arrive, by crawlers.py and by each metric's spam filter (words.py,
bayes.py, filters.py). A person overrules it in review.py and rulings.py.
"""
