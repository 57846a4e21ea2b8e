"""The law of every encoding: applying the difference to the old object gives the new one."""

from hypothesis import example, given
from hypothesis import strategies as st

from podsize._engine.changes.layers import differences
from podsize._engine.changes.patches import admission_patch, canonical, json_patch, merge_patch
from podsize._model.objects.document import dig
from podsize._model.objects.edits import apply_edits

from support.webhook import apply_patch

KEYS = st.sampled_from(["a", "name", "/~1", "tolerations"])
VALUES = st.recursive(
    st.sampled_from([None, "", "a", 2]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
FIELDS = st.dictionaries(KEYS, VALUES, max_size=3)
OBJECTS = st.builds(
    lambda spec, *each: {
        "spec": spec,
        "containers": [{**fields, "name": name} for name, fields in zip("xy", each, strict=True)],
    },
    VALUES,
    FIELDS,
    FIELDS,
)


def merged(old, patch):
    if not isinstance(patch, dict):
        return patch
    old = old if isinstance(old, dict) else {}
    result = old | {key: merged(old.get(key), value) for key, value in patch.items()}
    if "containers" in patch:
        named = {each["name"]: each for each in patch["containers"]}
        result["containers"] = [merged(c, named.get(c["name"], {})) for c in old["containers"]]
    return result


@given(OBJECTS, OBJECTS)
@example({"spec": [None]}, {"spec": ["a"]})
def test_an_admission_patch_gives_exactly_the_new_object(old, new):
    assert apply_patch(old, list(admission_patch(old, new))) == new


@given(OBJECTS, OBJECTS)
def test_a_json_patch_gives_the_new_object(old, new):
    changes = [each for each in json_patch(old, new) if each["op"] != "test"]
    assert canonical(apply_patch(old, changes)) == canonical(new)


@given(OBJECTS, OBJECTS)
def test_a_merge_patch_gives_the_new_object(old, new):
    assert canonical(merged(old, merge_patch(old, new))) == canonical(new)


@given(OBJECTS, OBJECTS)
def test_edits_give_the_new_object(old, new):
    edits = list(differences(old, new))
    assert canonical(apply_edits(old, edits)) == canonical(new)
    assert all(dig(old, edit.path) != edit.value for edit in edits)


def test_a_json_patch_tests_the_name_of_the_item_that_it_changes():
    old, new = ({"containers": [{"name": "x"}, {"name": "y", "a": value}]} for value in (1, 2))
    assert list(json_patch(old, new)) == [
        {"op": "test", "path": "/containers/1/name", "value": "y"},
        {"op": "add", "path": "/containers/1/a", "value": 2},
    ]
