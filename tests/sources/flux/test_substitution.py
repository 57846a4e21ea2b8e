import pytest

from podsize._model.errors import PodsizeError
from podsize._sources.flux.substitution import substitute

from support.flux_expressions import EXPRESSIONS, VARIABLES
from support.growing import counter


@pytest.mark.parametrize(("expression", "value"), EXPRESSIONS.items())
def test_expressions(expression, value):
    assert substitute(expression, lambda name, _: VARIABLES.get(name, ""), counter()) == value


@pytest.mark.parametrize("text", ["${", "${}", "${A", "${A:-x", "${A.b}", "${A-b}"])
def test_what_flux_cannot_read_is_refused(text):
    with pytest.raises(PodsizeError, match="cannot read"):
        substitute(text, lambda *_: "", counter())


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("${A:-" * 51 + "}" * 51, "50 levels"),
        ("${A//a/" * 9 + "b" + "}" * 9, "64 MiB"),
        ("${A}" * 20_000, "64 MiB"),
        ("${B:-" + "${A}" * 20_000 + "}", "64 MiB"),
        ("${A#*b}", "4,096 characters"),
    ],
    ids=lambda value: value[:12],
)
def test_limits_are_named(text, limit):
    with pytest.raises(PodsizeError, match=f"limit of {limit}"):
        substitute(text, lambda *_: "a" * 4097, counter())
