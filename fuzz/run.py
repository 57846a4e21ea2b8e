"""Fuzz the parsers that podsize wrote itself. Anything but a PodsizeError is a fault.

pip install atheris
python fuzz/run.py TARGET -max_total_time=180
"""

import json
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

SHOP = Path(__file__).resolve().parent.parent / "examples/shop"

with atheris.instrument_imports(include=["podsize"]):
    import embedded
    from podsize._clients.usage_files.rows import read_usage

    import podsize
    from podsize._engine.planning import analyse
    from podsize._environments.reading import read_paths
    from podsize._reports.plan.table import plan_lines
    from podsize._sources.source import WriteRequest
    from podsize._write.plan import propose

    # These load on first use, and only what loads in here guides the fuzzer.
    WEB = podsize.load(SHOP / "k8s/web.yaml")[0].data
    podsize.plan([WEB])

POLICY = podsize.Policy.from_file(SHOP / "podsize.yaml")
SCRATCH = Path(tempfile.mkdtemp(prefix="podsize-fuzz-"))
INPUT = SCRATCH / "input.yaml"
ANNOTATIONS = ["written", "scale-on", "max-replicas", "min-replicas", "gang", "ignore"]
ON_TEMPLATE = ["memory", "memory.app", "class", "class.proxy"]
POD = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nspec:\n  containers:\n"


def quantity(data: bytes) -> None:
    parsed = podsize.Quantity(data.decode(errors="replace"))
    if len(str(parsed)) <= 100 and abs(parsed.value) < 10**308:
        assert podsize.Quantity(str(parsed)) == parsed


def reading(data: bytes) -> None:
    INPUT.write_bytes(data)
    analysis = analyse(podsize.load(INPUT), policy=POLICY._spec)
    "".join(plan_lines([analysis], 80, explain=True)).encode()


def written(data: bytes) -> tuple[bytes, list[dict]] | None:
    """The file after `write`, and the objects that it should hold. None after an error."""
    INPUT.write_bytes(data)
    contents = read_paths([str(INPUT)])
    plan = podsize.plan(contents.documents, policy=POLICY)
    analysis = plan._plans[0].analysis
    if any(finding.severity == "error" for finding in analysis.findings):
        return None
    edits = propose(contents.sources, WriteRequest(analysis, POLICY._spec)).edits
    return edits[0].content() if edits else data, podsize.render(plan)


def splice(data: bytes) -> None:
    if first := written(data):
        try:
            second = written(first[0])
        except podsize.PodsizeError as error:
            raise AssertionError(f"written text is refused: {error}") from None
        assert [document.data for document in podsize.load(INPUT)] == first[1]
        assert second == first, "writing twice differs from writing once"


def annotations(data: bytes) -> None:
    web = podsize.render(podsize.plan([WEB], policy=POLICY))[0]
    for line in data.decode(errors="replace").split("\n"):
        key, _, value = line.partition("=")
        holder = web["spec"]["template"] if key in ON_TEMPLATE else web
        holder["metadata"].setdefault("annotations", {})[f"podsize.dev/{key}"] = value
    for policy in (POLICY, None):
        json.dumps(podsize.render(podsize.plan([web], policy=policy)))


def usage(data: bytes) -> None:
    INPUT.write_bytes(data)
    read_usage(str(INPUT))


def seeds(target: str) -> list[str]:
    if target == "quantity":
        return ["1.5Gi", "-12e-3", "+.5m", "1 GB", "1,000"]
    if target == "annotations":
        rendered = podsize.render(podsize.plan([WEB], policy=POLICY))[0]
        receipt = rendered["metadata"]["annotations"]["podsize.dev/written"]
        samples = [f"{key}={value}" for key in ANNOTATIONS + ON_TEMPLATE for value in ("2", "1Gi")]
        return [f"written={receipt}", "scale-on=cpu:70,queue-depth", "gang=all", *samples]
    if target == "usage":
        header = "timestamp,namespace,workload,pod,container,cpu,memory\n"
        spreadsheet = "2026-01-01 10:00;a;b;c;d;0,5;512Mi\n"
        return [header + "1700000000,a,b,c,d,0.5,1e9\n", header.replace(",", ";") + spreadsheet]
    return [
        (SHOP / "k8s/orders.yaml").read_text(),
        json.dumps(WEB, indent=1),
        json.dumps({"apiVersion": "v1", "kind": "List", "items": [WEB]}),
        POD + "  - name: a # note\n    resources: {}\n  - {name: b, resources: {limits: {cpu: 1}}}",
        POD + "  - &a\n    name: a\n    resources: &r\n  - <<: *a\n    name: !!str b\n",
        POD + r"""  - {name: a, image: "it\'s", args: [b:, c], resources: {}}""",
        POD.replace("\n", "\r\n")
        + "  - name: a\r\n    args:\r\n    - |+\r\n      x\r\n\r\n...\r\n",
    ]


def main() -> None:
    targets = {each.__name__: each for each in (quantity, reading, splice, annotations, usage)}
    targets |= {each.__name__: each for each in embedded.SEEDS}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(f"{__doc__}\nTARGET is one of: {', '.join(targets)}")
    name, corpus = sys.argv[1], SCRATCH / "corpus"
    corpus.mkdir()
    for index, seed in enumerate(embedded.SEEDS.get(targets[name]) or seeds(name)):
        (corpus / str(index)).write_bytes(seed.encode())

    # Only podsize's own code is tried: no input can make it run Helm or git.
    os.environ["PATH"] = str(SCRATCH)
    os.chdir(SCRATCH)

    def try_one(data: bytes) -> None:
        with suppress(podsize.PodsizeError):
            targets[name](data)

    flags = [f"-artifact_prefix={SCRATCH}/", "-timeout=10", "-max_len=2048", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
