import pytest

from support.builders import write_yaml


@pytest.fixture
def live(cli, cluster, tmp_path):
    def plan(namespace, *objects, flags=("-o", "json")):
        path = write_yaml(tmp_path / "input.yaml", *objects)
        reach = "--cluster", "--kubeconfig", cluster.kubeconfig, "-n", namespace
        return cli("plan", path, *reach, *flags)

    return plan
