"""Visitors and their orders, with exact totals."""

from tests.support.api import conversion, exposure


def visit(api, variant, units, key="checkout", **orders):
    """Exposes so many units. For each event, (buyers, mean value): the first units have one."""
    names = [f"{key}-{variant}-{number}" for number in range(units)]
    api.send(*(exposure(name, variant, key) for name in names))
    for event, (buyers, mean) in orders.items():
        values = [None if mean is None else mean * (0.8, 1.2)[n % 2] for n in range(buyers)]
        pairs = zip(names, values, strict=False)
        api.send(*(conversion(name, event, value=value) for name, value in pairs))


def coupon(api, key="checkout", **more):
    """Purchases rise by 17%, and revenue a unit falls by 14%. Only the rate is declared."""
    api.create(key, metrics=[{"key": "purchase"}], min_days=0, **more)
    visit(api, "A", 2500, key, purchase=(1200, 60))
    visit(api, "B", 2500, key, purchase=(1404, 44.1))
    return api.look(key)
