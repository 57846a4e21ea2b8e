"""A type's name has one meaning in the whole source, with or without a leading underscore."""

import ast
import re
from collections import defaultdict

from support.builders import ROOT

PUBLIC_VIEWS = {("_api/findings.py", "Finding")}
"""The library gives out these plain views of an inner type, under the same name."""


def type_names(text):
    """Yield the names of classes, and of aliases, which are the module's CamelCase variables."""
    module = ast.parse(text)
    yield from (node.name for node in ast.walk(module) if isinstance(node, ast.ClassDef))
    for node in module.body:
        for target in getattr(node, "targets", [getattr(node, "target", None)]):
            if isinstance(target, ast.Name) and re.fullmatch(r"_?[A-Z]\w*[a-z]\w*", target.id):
                yield target.id


def clashes(texts):
    files = defaultdict(list)
    for file, text in texts.items():
        for name in type_names(text):
            if (file, name) not in PUBLIC_VIEWS:
                files[name.lstrip("_")].append(file)
    return {name: found for name, found in files.items() if len(found) > 1}


def test_no_two_types_share_a_name():
    source = ROOT / "src/podsize"
    texts = {str(path.relative_to(source)): path.read_text() for path in source.rglob("*.py")}
    assert clashes(texts) == {}


def test_a_private_alias_clashes_with_a_class_and_a_constant_with_nothing():
    texts = {"a.py": "class Slot: ...\nMOST = 1", "b.py": "_Slot = tuple[str, str]\nMOST = 2"}
    assert clashes(texts) == {"Slot": ["a.py", "b.py"]}
