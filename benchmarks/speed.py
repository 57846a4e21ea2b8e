"""podsize beside kubectl, which only parses the same file, and beside its own last release.

See docs/design/performance.md.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from random import Random
from statistics import median, median_low
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
RELEASE = "1be8ee5"
PODSIZE = [str(Path(sys.executable).with_name("podsize"))]
IMPORTS = [sys.executable, "-c", "import click, yaml, rich.table, msgspec"]
WITH_POLICY = ["--policy", "policy.yaml"]
BESIDE_RELEASE = {
    "start-up (plan, 12 Deployments)": ["plan", "12.yaml"],
    "start-up with a policy": ["plan", "12.yaml", *WITH_POLICY],
    "10,000 Deployments, plan": ["plan", "10000.yaml"],
    "10,000 Deployments, plan with a policy": ["plan", "10000.yaml", *WITH_POLICY],
    "10,000 Deployments, plan -o json": ["plan", "10000.yaml", "-o", "json"],
    "10,000 Deployments, plan -o json with a policy": [
        *("plan", "10000.yaml", "-o", "json", *WITH_POLICY)
    ],
    "10,000 Deployments, write with a policy": ["write", "copy.yaml", *WITH_POLICY],
}

POLICY = """\
apiVersion: podsize.dev/v1
kind: Policy
spec:
  classes:
    - name: general
      default: true
      cpuPerGi: 250m
      memory: {max: 16Gi, default: 256Mi, requestRatio: 0.5}
"""
DEPLOYMENT = """\
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: service-{n}
  namespace: team-{team}
  labels:
    app.kubernetes.io/name: service-{n}
    app.kubernetes.io/part-of: team-{team}
spec:
  replicas: {replicas}
  selector:
    matchLabels:
      app.kubernetes.io/name: service-{n}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: service-{n}
      annotations:
        checksum/config: "{checksum:032x}"
    spec:
      serviceAccountName: service-{n}
      containers:
        - name: app
          image: example.com/team-{team}/service-{n}:1.{replicas}.{team}
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: DATABASE_URL
              value: postgres://db-{n}.team-{team}:5432/app
            - name: LOG_LEVEL
              value: info
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
          resources:
            requests:
              cpu: {cpu}m
              memory: {memory}Mi
            limits:
              cpu: {cpu_limit}m
              memory: {memory_limit}Mi
        - name: proxy
          image: example.com/platform/proxy:2.{team}.0
          args:
            - --upstream=127.0.0.1:8080
            - --service=service-{n}
          resources:
            limits:
              memory: {proxy}Mi
        - name: logs
          image: example.com/platform/logs:3.{replicas}.0
          env:
            - name: STREAM
              value: team-{team}/service-{n}
"""
SCHEMA_FIELD = """\
            field{n}:
              description: Setting number {n}, with a sentence about what it does.
              type: object
              properties:
                name: {{type: string}}
                size: {{type: integer, minimum: {n}}}
"""
DEFINITION = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: things.example.com
spec:
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          properties:
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def deployments(count: int) -> str:
    """Of each one's containers, one is fully sized, one in part and one not at all."""
    rng, documents = Random(0), []
    for n in range(count):
        cpu, memory = rng.randrange(10, 4000), rng.randrange(64, 4096)
        documents.append(
            DEPLOYMENT.format(
                n=n,
                team=n % 50,
                replicas=rng.randrange(1, 12),
                checksum=rng.getrandbits(128),
                cpu=cpu,
                memory=memory,
                cpu_limit=cpu + rng.randrange(2000),
                memory_limit=memory + rng.randrange(2048),
                proxy=rng.randrange(32, 512),
            )
        )
    return "".join(documents)


def cost_of(command: list[str], folder: Path) -> Cost:
    """The CPU time and peak memory of one run."""
    return cost_at_end(started(command, folder))


def started(command: list[str], folder: Path) -> subprocess.Popen[bytes]:
    offline = {**os.environ, "KUBECONFIG": os.devnull}
    quiet = subprocess.DEVNULL
    return subprocess.Popen(command, cwd=folder, env=offline, stdout=quiet, stderr=quiet)


def cost_at_end(process: subprocess.Popen[bytes]) -> Cost:
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {process.args!r}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def print_ratio(label: str, firsts: list[Cost], seconds: list[Cost]) -> None:
    """A machine's speed drifts, so only runs of the same round are compared."""
    ratios = [a.seconds / b.seconds for a, b in zip(firsts, seconds, strict=True)]
    print(f"{label}: {median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def measure(commands: Mapping[str, list[str]], folder: Path, runs: int) -> dict[str, list[Cost]]:
    """Run the commands in turn, `runs` times over. Each gets a fresh copy.yaml to write."""
    costs: dict[str, list[Cost]] = {label: [] for label in commands}
    for _ in range(runs):
        for label, command in commands.items():
            shutil.copy(folder / "10000.yaml", folder / "copy.yaml")
            costs[label].append(cost_of(command, folder))
    return costs


def beside_kubectl(folder: Path, runs: int) -> None:
    kubectl = shutil.which("kubectl") or sys.exit("kubectl is not on PATH. Run make bench.")
    parse_only = "import gc, podsize; gc.disable(); podsize.load('crd.yaml')"
    commands = {
        "kubectl": [kubectl, "label", "--local", "-f", "10000.yaml", "x=y", "-o", "name"],
        "plan": [*PODSIZE, "plan", "10000.yaml", *WITH_POLICY, "-o", "json"],
        "write": [*PODSIZE, "write", "copy.yaml", *WITH_POLICY],
        "plan, a tenth": [*PODSIZE, "plan", "1000.yaml", *WITH_POLICY, "-o", "json"],
        "plan, as a table": [*PODSIZE, "plan", "10000.yaml", *WITH_POLICY],
        "plan, a CRD": [*PODSIZE, "plan", "crd.yaml", *WITH_POLICY],
        "parse, a CRD": [sys.executable, "-c", parse_only],
        "plan, 12 Deployments": [*PODSIZE, "plan", "12.yaml", *WITH_POLICY],
        "imports": IMPORTS,
    }
    costs = measure(commands, folder, runs)
    for label, each in costs.items():
        seconds, megabytes = median_low(each)
        print(f"{label:22} {seconds:6.2f} CPU s {megabytes:6.0f} MB")
    for first, second in (
        ("plan", "kubectl"),
        ("plan", "plan, a tenth"),
        ("write", "plan"),
        ("plan, a CRD", "parse, a CRD"),
        ("plan, 12 Deployments", "imports"),
    ):
        print_ratio(f"{first} ÷ {second}", costs[first], costs[second])


def beside_release(folder: Path, runs: int) -> None:
    """Both run from their source folders, with this Python and its libraries.

    They run at the same time on one core, so that a drift in its speed meets both alike.
    """
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        print(f"This clone lacks commit {RELEASE}, so nothing is compared with it.")
        print("In a shallow clone, git fetch --unshallow brings it.")
        return
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    compileall.compile_dir(folder / "src", quiet=1)
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]

    def one_round(arguments: list[str]) -> list[Cost]:
        commands = []
        for top, copy in ((ROOT, "now.yaml"), (folder, "then.yaml")):
            shutil.copy(folder / "10000.yaml", folder / copy)
            program = ["env", f"PYTHONPATH={top / 'src'}", sys.executable, "-m", "podsize"]
            commands.append([*pinned, *program, *(e.replace("copy.yaml", copy) for e in arguments)])
        return list(map(cost_at_end, [started(each, folder) for each in commands]))

    for label, arguments in BESIDE_RELEASE.items():
        # A short run is noisy, and more of them cost little.
        rounds = [one_round(arguments) for _ in range(8 * runs if "12.yaml" in arguments else runs)]
        print_ratio(f"{label} ÷ commit {RELEASE}", *map(list, zip(*rounds, strict=True)))


def main() -> None:
    parts = {"kubectl": beside_kubectl, "release": beside_release}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="rounds to take the median of")
    parser.add_argument("--beside", choices=parts, help="make only this comparison")
    options = parser.parse_args()
    # An installed package has its bytecode. A checkout may not.
    compileall.compile_dir(ROOT / "src", quiet=1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "policy.yaml").write_text(POLICY)
        for count in (12, 1000, 10_000):
            (folder / f"{count}.yaml").write_text(deployments(count))
        fields = (SCHEMA_FIELD.format(n=n) for n in range(40_000))
        (folder / "crd.yaml").write_text(DEFINITION + "".join(fields))
        print(f"10,000 Deployments: {(folder / '10000.yaml').stat().st_size / 1e6:.1f} MB")
        for part in [options.beside] if options.beside else parts:
            parts[part](folder, options.runs)


if __name__ == "__main__":
    main()
