"""No module imports itself, directly or through others, and the library loads lazily."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp

# These modules import others by a name that they compute: any in the package beside each.
LOADERS = {
    "podsize._cli.main": "podsize._cli.commands",
    "podsize._kinds.packaged.loading": "podsize._kinds.packaged",
}


def test_there_is_no_import_cycle():
    """grimp also finds the imports inside functions and under TYPE_CHECKING."""
    graph = grimp.build_graph("podsize", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    for loader, package in LOADERS.items():
        imports[loader] |= graph.find_descendants(package) - {loader}
    TopologicalSorter(imports).prepare()  # Its CycleError names the modules.


def test_a_public_name_loads_only_what_it_needs():
    def loaded(name):
        code = f"from podsize import {name}; import sys; print(*sys.modules)"
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert "podsize._admission" not in loaded("Quantity")
    assert "podsize._app" not in loaded("pod_resources")
    assert "podsize._app" in loaded("plan")
