"""A packaging's types are tested for only in its own folder, so a new one needs no other change."""

import ast
from pathlib import Path

import podsize

PACKAGE = Path(podsize.__file__).parent
TREES = {file.relative_to(PACKAGE): ast.parse(file.read_text()) for file in PACKAGE.rglob("*.py")}


def names_in(*nodes):
    found = (each for node in nodes for each in ast.walk(node))
    return {getattr(each, "id", None) or getattr(each, "attr", None) for each in found}


def packagings_by_type():
    classes = [
        (node, file)
        for file, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ClassDef) and file.parts[0] == "_sources"
    ]
    known, found = {"Source", "SourceRef"}, {}
    while new := [(c, f) for c, f in classes if c.name not in known and names_in(*c.bases) & known]:
        known |= {node.name for node, _ in new}
        found |= {node.name: file.parts[1] for node, file in new if len(file.parts) > 2}
    return found


def types_tested_in(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and names_in(node.func) & {"isinstance", "issubclass"}:
            yield from names_in(*node.args[1:])
        elif isinstance(node, ast.MatchClass):
            yield from names_in(node.cls)


def test_no_code_tests_for_a_type_of_another_packaging():
    homes = packagings_by_type()
    assert {"helm", "kustomize", "flux", "argocd", "helmfile", "files"} <= set(homes.values())
    strays = {
        file.as_posix()
        for file, tree in TREES.items()
        for name in types_tested_in(tree)
        if name in homes
        and file.parts[:2] not in [(top, homes[name]) for top in ("_sources", "_write")]
    }
    assert not strays
