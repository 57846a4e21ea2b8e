"""What `write` does to the bytes of a file."""

import codecs
import json
from pathlib import Path

import pytest
import yaml

import podsize

from support.builders import container, deployment, policy_data, write_yaml

RESIZE = "--request", "cpu=200m"
HEAD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n"
GENERAL = {"name": "general", "default": True, "cpuPerGi": "1", "memory": {"default": "1Gi"}}
SCALED = {"podsize.dev/max-replicas": "4"}


@pytest.fixture
def written(cli, tmp_path):
    write_yaml(tmp_path / "class.yaml", policy_data(classes=[GENERAL]))
    write_yaml(tmp_path / "empty.yaml", policy_data())

    def write(content, *flags):
        file = tmp_path / "input.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        result = cli("write", file, *flags)
        assert result.status == 0, result.err
        return file.read_bytes() if isinstance(content, bytes) else file.read_bytes().decode()

    return write


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{cpu: 100m}", "{cpu: 200m}"),
        ('{ cpu: "100m" } # why', '{ cpu: "200m" } # why'),
        ("{cpu: '1'}", "{cpu: 200m}"),
        ("{cpu: '1', memory: '1Gi'}", "{cpu: '200m', memory: '1Gi'}"),
        ('{cpu: "1"}', "{cpu: 200m}"),
        ("{cpu: 0.2}", "{cpu: 0.2}"),
        ("{cpu: &size 1}", "{cpu: &size 200m}"),
        ("{cpu: !!str 1}", "{cpu: !!str 200m}"),
        ("{cpu: !!int 1}", "{cpu: 200m}"),
        ("{memory: 1Gi,}", "{memory: 1Gi, cpu: 200m,}"),
        ("{} # none", "# none\n        cpu: 200m"),
        ("null", "\n        cpu: 200m"),
        ("\n        {}", "\n        cpu: 200m"),
        ("\n        cpu: >-\n          100m\n\n", "\n        cpu: 200m\n\n"),
        (
            "\n         memory: 1Gi  # a\n\n# b",
            "\n         memory: 1Gi  # a\n         cpu: 200m\n\n# b",
        ),
        (
            "{\n        memory: 1Gi, # a\n      }",
            "{\n        memory: 1Gi, # a\n        cpu: 200m,\n      }",
        ),
    ],
)
def test_only_the_value_changes(written, before, after):
    def text(requests):
        return f"{HEAD}  - name: app\n    resources:\n      requests: {requests}\n".replace(
            ": \n", ":\n"
        )

    assert written(text(before), *RESIZE) == text(after)


def test_an_inserted_block_matches_its_neighbours(written):
    before = (
        "apiVersion: v1\nkind: Pod\nmetadata:\n    name: web\nspec:\n    containers:\n"
        "        - name: app\n          args:\n              - a\n              # - b\n"
    )
    block = "          resources:\n              requests:\n                  cpu: 200m\n"
    assert written(before + "# end\n", *RESIZE) == before + block + "# end\n"


def test_limits_follow_flow_style_requests(written):
    text = HEAD + "  - name: app\n    resources:\n      requests: { memory: 1Gi }\n"
    assert "      limits: { memory: 2Gi }\n" in written(text, "--memory", "2Gi")


LAYOUTS = {
    "absent": HEAD + "  - name: app\n",
    "empty": HEAD + "  - name: app\n    resources: {} # later\n    image: a\n",
    "null": HEAD + "  - resources:\n    name: app\n",
    "no final newline": HEAD + "  - name: app",
    "crlf": (HEAD + "  - name: app # é\n\n---\n# 😀\n").replace("\n", "\r\n"),
    "cr": (HEAD + "  - name: app\n").replace("\n", "\r"),
    "literal": HEAD + "  - name: app\n    args:\n    - |\n      # no comment\n\n\n  hostname: a\n",
    "kept lines": HEAD + "  - name: app\n    args:\n    - |+\n      a\n\n\n",
    "literal at the end": HEAD + "  - name: app\n    args:\n    - |\n      a",
    "flow": "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a}]}}",
    "document end": "---\n" + HEAD + "  - name: app\n...\n",
    "merge": HEAD + "  - &first\n    name: a\n  - <<: *first\n    name: b\n",
    "alias": HEAD + "  - name: a\n    resources: &size {}\n  - name: b\n    resources: *size\n",
    "compact json": json.dumps(deployment(), separators=(",", ":")),
    "json": json.dumps(deployment(container(resources={})), indent="\t") + "\n",
    "json stream": json.dumps(deployment()) + "\n" + json.dumps(deployment(name="b"), indent=2),
    "json documents": f"---\n{json.dumps(deployment(), indent=2)}\n---\n",
    "json list": json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": [deployment()]}, indent=4
    ),
    "typed list": "apiVersion: v1\nkind: PodList\nitems:\n- metadata:\n    name: a\n"
    "  spec:\n    containers:\n    - name: a\n",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_an_empty_policy_gives_back_the_original_bytes(written, text):
    sized = written(text, "--policy", "class.yaml")
    for workload in podsize.plan(podsize.load("input.yaml")).to_dict()["workloads"]:
        assert workload["podSets"][0]["containers"][-1]["requests"] == {"cpu": "1", "memory": "1Gi"}
    assert written(sized, "--policy", "class.yaml") == sized
    assert written(sized) == sized
    assert written(sized, "--policy", "empty.yaml") == text


@pytest.mark.parametrize(
    ("bom", "encoding"),
    [
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_encoding_and_line_ends_stay(written, bom, encoding):
    def content(text):
        return bom + f"# café\n{HEAD}  - name: app\n{text}".replace("\n", "\r\n").encode(encoding)

    block = "    resources:\n      requests:\n        cpu: 200m\n"
    assert written(content(""), *RESIZE) == content(block)


@pytest.mark.parametrize("options", [{"indent": 4}, {"separators": (",", ":")}, {}])
def test_json_keeps_its_layout(written, options):
    resized = deployment(container(requests={"cpu": "200m"}))
    assert written(json.dumps(deployment(), **options), *RESIZE) == json.dumps(resized, **options)


def kinds():
    return [document.data["kind"] for document in podsize.load("input.yaml")]


def scaled_layouts():
    scaled, service = deployment(annotations=SCALED), {"apiVersion": "v1", "kind": "Service"}
    as_list = {"apiVersion": "v1", "kind": "List", "items": [scaled, service]}
    for style in (False, True):
        yield as_yaml([scaled, service], style), ["Service"]
        yield as_yaml([as_list], style), ["Service"]
    yield as_yaml([scaled], False).rstrip().replace("\n", "\r\n"), []
    yield as_yaml([{**as_list, "kind": "DeploymentList", "items": [scaled]}], False), []
    yield json.dumps(scaled, indent=2) + "\n", []
    yield json.dumps(as_list, indent=2), ["Service"]
    yield json.dumps(scaled) + "\n" + json.dumps(service), ["Service"]


def as_yaml(objects, flow):
    return "---\n".join(
        yaml.safe_dump(o, default_flow_style=flow, sort_keys=False) for o in objects
    )


@pytest.mark.parametrize(("text", "others"), list(scaled_layouts()))
def test_a_generated_object_follows_its_workload_and_goes_with_its_annotation(
    written, text, others
):
    with_hpa = written(text)
    assert kinds() == ["Deployment", "HorizontalPodAutoscaler", *others]
    assert written(with_hpa) == with_hpa
    raised = written(with_hpa.replace("'4'", "'7'").replace('"4"', '"7"'))
    assert raised == with_hpa.replace("4", "7")
    unasked = "podsize.dev/max-replicas", "example.com/note"
    assert written(with_hpa.replace(*unasked)) == text.replace(*unasked)


def test_a_file_of_one_json_value_stays_one(written):
    text = written(json.dumps(deployment(annotations=SCALED), indent=2))
    assert [item["kind"] for item in json.loads(text)["items"]] == kinds()


def test_comments_inside_a_removed_block_are_kept(written):
    sized = written(LAYOUTS["absent"], "--policy", "class.yaml")
    sized = sized.replace("      limits:\n", "      # ask ops\n      limits: # firm\n")
    undone = written(sized, "--policy", "empty.yaml")
    assert undone == LAYOUTS["absent"] + "    # ask ops\n    # firm\n"


@pytest.mark.parametrize("target", ["a", "b"])
@pytest.mark.parametrize("use", ["resources: *size", "resources: {<<: *size}"])
def test_a_value_shared_with_another_container_is_refused(cli, target, use):
    text = HEAD + "  - name: a\n    resources: &size {requests: {cpu: 1}}\n  - name: b\n    " + use
    Path("pod.yaml").write_text(text)
    result = cli("write", "pod.yaml", "--request", f"web/{target}:cpu=2")
    assert result.status == 2
    assert "pod.yaml:10: spec.containers[1].resources.requests.cpu is shared" in result.err
    assert Path("pod.yaml").read_text() == text
    assert cli("write", "pod.yaml", "--request", "cpu=2").status == 0
    assert Path("pod.yaml").read_text() == text.replace("cpu: 1", "cpu: 2")


@pytest.mark.parametrize("layout", [{"indent": "\t"}, {"separators": (",", ":")}])
def test_wrapped_json_keeps_its_own_layout(written, layout):
    for key in "ab":
        tolerant = {**GENERAL, "tolerations": [{"key": key, "operator": "Exists"}]}
        write_yaml(Path(f"{key}.yaml"), policy_data(classes=[tolerant]))
    text = json.dumps(deployment(annotations=SCALED), **layout)
    first = written(text, "--policy", "a.yaml")
    assert written(first, "--policy", "b.yaml") == written(text, "--policy", "b.yaml")
