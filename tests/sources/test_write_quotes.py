"""Written sizes have quotes only where their neighbours have them."""

import json
from pathlib import Path

import pytest

from support.builders import container, deployment
from support.writing import written

POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n  - name: app\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "{requests: {cpu: 900m, memory: 10Gi}, limits: {cpu: 1500m, memory: 14Gi}}",
            "{requests: {cpu: 1, memory: 12Gi}, limits: {cpu: 1670m, memory: 17204Mi}}",
        ),
        ("{requests: {cpu: '500m', memory: '1Gi'}}", "{requests: {cpu: '1', memory: '12Gi'}}"),
        ("{requests: {cpu: '2', memory: 1Gi}}", "{requests: {cpu: '1', memory: 12Gi}}"),
        ('{requests: {cpu: 2, memory: "1Gi"}}', '{requests: {cpu: 1, memory: "12Gi"}}'),
        ("{requests: {memory: 1Gi}}", "{requests: {memory: 12Gi, cpu: 1}}"),
        ('{requests: {memory: "1Gi"}}', '{requests: {memory: "12Gi", cpu: "1"}}'),
        (
            '{requests: {cpu: 500m, memory: 1Gi}, limits: {cpu: "2"}}',
            '{requests: {cpu: "1", memory: 12Gi}, limits: {cpu: "4"}}',
        ),
        ("{}", "\n      requests:\n        cpu: 1\n        memory: 12Gi"),
    ],
)
def test_whole_cores_are_quoted_like_their_neighbours(cli, before, after):
    Path("pod.yaml").write_text(f"{POD}    resources: {before}\n")
    written(cli, "pod.yaml", "--request", "cpu=1,memory=12Gi")
    assert Path("pod.yaml").read_text() == f"{POD}    resources: {after}\n".replace(": \n", ":\n")


@pytest.mark.parametrize("requests", [{"cpu": "500m"}, None])
def test_json_keeps_its_amounts_as_text(cli, requests):
    Path("web.json").write_text(json.dumps(deployment(container(requests=requests))))
    written(cli, "web.json", "--request", "cpu=1")
    assert '"cpu": "1"' in Path("web.json").read_text()


def test_an_operators_own_field_stays_text(cli):
    Path("db.yaml").write_text(
        "apiVersion: postgresql.cnpg.io/v1\nkind: Cluster\nmetadata: {name: db}\n"
        "spec: {instances: 1, resources: {requests: {cpu: 500m}}}\n"
    )
    written(cli, "db.yaml", "--request", "cpu=1")
    assert '{cpu: "1"}' in Path("db.yaml").read_text()
