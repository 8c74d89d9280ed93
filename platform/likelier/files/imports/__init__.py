"""From valid rows, or an exported experiment, to one batch of events.

Start at importing, or at loading. They ask holdings what is there already, and fitting which
experiment the rows make.
"""
