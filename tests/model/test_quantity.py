from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podsize import PodsizeError, Quantity, resource_list
from podsize._model.values.amounts import format_amount, human_amount, parse_amount

SUFFIXES = ["", "n", "u", "m", "k", "M", "G", "T", "Ki", "Mi", "Gi", "Ti", "e3", "e-2"]
quantities = st.builds(
    lambda number, suffix: Quantity(f"{number:f}{suffix}"),
    st.decimals(-(10**5), 10**5, places=4),
    st.sampled_from(SUFFIXES),
)


@given(quantities)
def test_printing_then_parsing_keeps_the_value(quantity):
    again = Quantity(str(quantity))
    assert again == quantity
    assert hash(again) == hash(quantity)


@given(quantities, quantities)
def test_arithmetic_and_order_are_those_of_fractions(a, b):
    assert (a + b).value == a.value + b.value
    assert (a - b).value == a.value - b.value
    assert (3 * a).value == 3 * a.value
    assert (a < b) == (a.value < b.value)


@given(st.sampled_from(["cpu", "memory"]), st.integers(0, 2**70))
def test_amounts_are_printed_exactly(resource, amount):
    assert parse_amount(format_amount(resource, amount)) == amount


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.1, "100m"),
        (1e9, "1G"),
        (4294967296, "4294967296"),
        (Decimal("1.5"), "1500m"),
        (Fraction(1, 4), "250m"),
    ],
)
def test_numbers_are_taken_as_written(value, text):
    assert str(Quantity(value)) == text


@pytest.mark.parametrize(
    "value",
    [
        True,
        None,
        [1],
        float("nan"),
        float("inf"),
        "1" * 101,
        "1e309",
        "1e-309",
        "1e" + "9" * 90,
        10**100,
        Decimal("1e999999"),
    ],
)
def test_what_is_no_quantity_is_refused(value):
    with pytest.raises(PodsizeError):
        Quantity(value)


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("1GB", "1Gi or 1G"),
        ("1gi", "1Gi"),
        ("0,5", "0.5"),
        ("512 MiB", "512Mi"),
        ("1K", "1Ki or 1k"),
        ("1,000", "1000"),
        ("2 cores", "Write 2."),
        ("{{ .x }}", "template"),
    ],
)
def test_a_refusal_gives_the_fix(text, fix):
    with pytest.raises(ValueError, match=fix):
        Quantity(text)


@pytest.mark.parametrize(
    ("resource", "text", "shown"),
    [
        ("memory", "1368Mi", "1368Mi"),
        ("memory", "322122547", "~307.2Mi"),
        ("memory", "500M", "500M"),
        ("cpu", "2000", "2000"),
        ("cpu", "1.57", "1570m"),
    ],
)
def test_human_units_mark_what_they_round(resource, text, shown):
    assert human_amount(resource, parse_amount(text)) == shown


def test_resource_list_takes_numbers_and_names_each_bad_key():
    assert resource_list({"cpu": 0.5, "nvidia.com/gpu": 1}) == {
        "cpu": Quantity("500m"),
        "nvidia.com/gpu": Quantity(1),
    }
    with pytest.raises(PodsizeError) as caught:
        resource_list({"memory": "1GB", "cpu": -1, "ephemeral-storage": ""})
    assert [line.split(":")[0] for line in str(caught.value).splitlines()] == [
        "memory",
        "cpu",
        "ephemeral-storage",
    ]
