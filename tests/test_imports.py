"""No module imports itself, directly or through others, and the library loads lazily."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

from support.argo import web_file
from support.builders import policy_data, write_yaml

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


@pytest.mark.parametrize(
    "arguments",
    ["plan", "plan --env=prod", "diff --base=HEAD", "write --request=web:cpu=2", "render"],
)
def test_plain_files_need_neither_the_cache_nor_sparing(cli, arguments):
    web_file("k8s/web.yaml")
    write_yaml(Path("podsize.yaml"), policy_data(environments=[{"name": "prod", "paths": ["k8s"]}]))
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in ("init -q", "add -A", "commit -qm A"):
        subprocess.run([*git, *step.split()], check=True)
    command = [sys.executable, "-v", "-m", "podsize", *arguments.split()]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "import 'podsize._app.run'" in loaded
    assert not re.findall(r"import 'podsize\S*\.(caches\.(?!folders)\w+|sparing|scope)'", loaded)
