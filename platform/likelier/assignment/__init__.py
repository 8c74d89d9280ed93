"""Which variant a unit gets: buckets.py is the hash, choose.py the rule, expose.py the record."""
