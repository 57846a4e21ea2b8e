import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from podsize._yaml.dumping import dump_documents, flow_text
from podsize._yaml.editing.matching import plainly_holds
from podsize._yaml.source import TextFile, parse

TRICKY = "on no y 129e6 0o17 1_000 .inf ~ null 2024-01-01 1:30 << = - --- ... a: #a".split()  # noqa: SIM905
texts = st.sampled_from(TRICKY) | st.text(" \n\t-:#'\"a1.,[é\u2028") | st.text()
scalars = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(-1e30, 1e30) | texts
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def read(text):
    return [excerpt.value for excerpt in parse(TextFile("dumped", text))]


@given(st.lists(st.dictionaries(texts, values, min_size=1, max_size=2), max_size=2))
def test_dumped_documents_read_back_the_same(objects):
    text = dump_documents(objects)
    assert read(text) == objects
    assert list(yaml.load_all(text, yaml.CSafeLoader)) == objects


@given(values, values)
def test_the_quick_check_accepts_only_the_right_value(value, other):
    text = dump_documents([{"key": value}])
    assert plainly_holds(text, {"key": value}) or "<<" in text
    assert not plainly_holds(text, {"key": other}) or other == value
    assert not plainly_holds(text + "more: 1\n", {"key": value})


@given(values)
def test_flow_text_reads_back_the_same(value):
    assert read(f"key: {flow_text(value)}") == [{"key": value}]


@pytest.mark.parametrize("text", [*TRICKY, "k" * 2000, "a\n---\nb\n", "a\n\n", "a \nb"])
def test_text_stays_text(text):
    assert read(dump_documents([{text: [text]}])) == [{text: [text]}]


def test_layout_is_kubectls_with_the_order_kept_and_no_anchors():
    shared = {"cpu": "1", "memory": "1Gi"}
    objects = [{"kind": "A", "list": [{"b": shared, "a": shared}], "run": "x\ny\n"}, {"e": {}}]
    assert dump_documents(objects) == (
        'kind: A\nlist:\n- b:\n    cpu: "1"\n    memory: 1Gi\n  a:\n    cpu: "1"\n    memory: 1Gi\n'
        "run: |\n  x\n  y\n---\ne: {}\n"
    )
