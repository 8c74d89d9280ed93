"""Files in and out.

An import goes: sources (unpack) -> tables (rows of text) -> dataset (validated and sorted) ->
fitting (which experiment that makes) -> importing (events, written as one batch).
"""
