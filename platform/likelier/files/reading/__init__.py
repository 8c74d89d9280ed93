"""From a person's files to valid rows, with no guess and no database.

sources (unpack) -> readers (rows of text) -> tables (the header) -> dataset (valid and sorted),
which asks cells, times and sums what a value or a row means.
"""
