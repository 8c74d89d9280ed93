"""A small clean file of each shape, its options, and what it counts as."""

UNITS = """\
user_id,variant,time,converted
007,control,2026-03-02 09:30:00,1
7,control,2026-03-02 23:30:00,0
12,control,2026-03-14 00:00:00,0
13,généré,2026-03-03 12:00:00,1
14,généré,2026-03-14 13:05:09,1
"""
AS_UNITS = "--unit", "user_id", "--time", "time", "--outcome", "converted"
UNIT_COUNTS = {"control": (1, 3), "généré": (2, 2)}

TOTALS = """\
variant,day,orders,visitors
A,2026-03-02,1200,15000
B,2026-03-02,1300,15100
A,2026-03-14,90,1000
B,2026-03-14,95,990
"""
AS_TOTALS = "--successes", "orders", "--trials", "visitors"
TOTAL_COUNTS = {"A": (1290, 16000), "B": (1395, 16090)}


def units(number, first=0):
    """Even ids see A and odd ones B, and every fifth converts."""
    rows = (f"u{n},{'AB'[n % 2]},{int(n % 5 == 0)}\n" for n in range(first, first + number))
    return "user_id,variant,converted\n" + "".join(rows)


BY_ID = "--unit", "user_id", "--outcome", "converted"
