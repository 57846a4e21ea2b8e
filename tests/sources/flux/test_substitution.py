import pytest

from podsize._model.errors import PodsizeError
from podsize._sources.gitops.flux.substitution import substitute

from support.flux_expressions import EXPRESSIONS, VARIABLES


@pytest.mark.parametrize(("expression", "value"), EXPRESSIONS.items())
def test_expressions(expression, value):
    assert substitute(expression, lambda name, _: VARIABLES.get(name, "")) == value


@pytest.mark.parametrize("text", ["${", "${}", "${A", "${A:-x", "${A.b}", "${A-b}", "${A:-" * 99])
def test_what_flux_cannot_read_is_refused(text):
    with pytest.raises(PodsizeError, match="cannot read"):
        substitute(text, lambda *_: "")
