import pytest
from hypothesis import given
from hypothesis import strategies as st

from likelier.stats import wording


@pytest.mark.parametrize(
    ("chance", "threshold", "text"),
    [
        (0.92448, 0.95, "92.4%"),
        (0.94961, 0.95, "94.96%"),
        (0.95004, 0.95, "95.004%"),
        (0.95, 0.95, "95.0%"),
        (0.99996, 0.95, ">99.9%"),
        (1, None, ">99.9%"),
        (1, 0.9999, ">99.999%"),
        (0.000777, 0.95, "0.0777%"),
        (0, 0.95, "<0.0001%"),
    ],
)
def test_percent(chance, threshold, text):
    assert wording.percent(chance, threshold) == text


@given(st.sampled_from([0.9, 0.95, 0.975, 0.9995]), st.floats(1e-8, 4e-4), st.sampled_from([-1, 1]))
def test_a_probability_stays_on_its_side_of_the_threshold(threshold, gap, side):
    shown = float(wording.probability(threshold + side * gap, threshold).lstrip("<>"))
    assert side * (shown - threshold) > 0


def test_rates_and_changes_keep_their_digits():
    assert [wording.rate(r) for r in (0.06587, 3e-6, 0.99997, 0)] == [
        "6.59%",
        "0.000300%",
        "99.99700%",
        "0.00%",
    ]
    assert [wording.change(c) for c in (0.296, -0.0017, -1e-12)] == ["+29.6%", "-0.17%", "+0.00%"]


@pytest.mark.parametrize(
    ("value", "text"),
    [(3.47801, "3.478"), (40_988.16, "40,988.16"), (-0.01234, "-0.01234"), (-1e-13, "0.00")],
)
def test_an_amount_keeps_four_digits_and_its_cents(value, text):
    assert wording.amount(value) == wording.mean(value, "sum") == text
    assert wording.difference(value) == (text if value < -1e-9 else f"+{text}")
