"""CPU time of `kustomize build` before and after a write to 300 workloads of a shared base.

It tries the smallest Deployments, whose own build costs the least, and those of `speed.py`.
Run from the repository, with kustomize on PATH.
"""

import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from statistics import median

from speed import PODSIZE, cost_of, deployments

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.builders import container, deployment, policy_data, write_yaml

WORKLOADS, ROUNDS, TARGET = 300, 9, 2.5
GENERAL = {"name": "general", "default": True, "cpuPerGi": "250m", "memory": {"default": "512Mi"}}
WRITES = {
    "unwritten": None,
    "resize": ["--request", "cpu=300m"],
    "policy": ["--policy", "policy.yaml"],
    "both": ["--policy", "policy.yaml", "--request", "cpu=300m"],
}


def measure(title: str) -> None:
    """`base/apps.yaml` holds the workloads."""
    write_yaml(Path("base/kustomization.yaml"), {"resources": ["apps.yaml"]})
    write_yaml(Path("policy.yaml"), policy_data(classes=[GENERAL]))
    print(title)
    for name, flags in WRITES.items():
        write_yaml(Path(name, "kustomization.yaml"), {"resources": ["../base"]})
        if flags:
            seconds = cost_of([*PODSIZE, "write", name, *flags], Path()).seconds
            print(f"  write, {name}: {seconds:.1f} s")
    builds = [["kustomize", "build", name] for name in WRITES]
    rounds = [[cost_of(build, Path()).seconds for build in builds] for _ in range(ROUNDS)]
    for index, name in enumerate(WRITES):
        seconds = median(times[index] for times in rounds)
        ratio = median(times[index] / times[0] for times in rounds)
        print(f"  build, {name}: {seconds:.2f} s, {ratio:.2f} times (target {TARGET})")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        apps = (deployment(container(), name=f"w{number}") for number in range(WORKLOADS))
        write_yaml(Path("base/apps.yaml"), *apps)
        measure("One container with only a name and an image")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("base").mkdir()
        Path("base/apps.yaml").write_text(deployments(WORKLOADS))
        measure("Three containers with labels, ports, variables and a probe")


if __name__ == "__main__":
    main()
