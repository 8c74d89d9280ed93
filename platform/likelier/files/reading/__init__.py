"""From a person's files to valid rows, with no guess and no database.

sources (unpack) -> readers (rows of text) -> tables (the header) -> dataset (valid and sorted),
which asks cells and times what a value means, and sums, metrics and running whether rows add up.
"""
