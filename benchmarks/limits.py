"""Input at and past each documented limit, run under a cap on memory and CPU time."""

import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import usage_limits
from speed import PODSIZE

MEMORY_CAP, CPU_CAP = 3 * 2**30, 60
HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
WEB = """\
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web}}
spec:
  replicas: {replicas}
  template:
    spec:
      containers: [{{name: app, resources: {{requests: {{cpu: "{cpu}"}}}}}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {{name: q}}
spec: {{hard: {{cpu: 100}}}}
---
apiVersion: v1
kind: Node
metadata: {{name: node}}
status: {{allocatable: {{cpu: 8, memory: 8Gi, pods: 110}}}}
"""


def aliases(levels: int) -> str:
    lines = (f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]\n" for i in range(1, levels))
    return f"{HEAD}a0: &a0 x\n{''.join(lines)}"


def padded(size: int) -> str:
    """One object, and comments to make up the size."""
    filler = "#" * 1023 + "\n"
    text = HEAD + ("---\n" + filler * 1023) * (size // 2**20)
    return text + "\n" * (size - len(text))


CASES = {
    "a file of 512 MiB": (lambda: padded(2**29), 0),
    "one byte more": (lambda: padded(2**29 + 1), 2),
    "nesting 200 deep": (lambda: f"{HEAD}v: {'[' * 199}{']' * 199}", 0),
    "YAML a million deep": (lambda: f"{HEAD}v: {'[' * 10**6}", 2),
    "block lists 100,000 deep": (lambda: f"{HEAD}v:\n{'- ' * 10**5}x", 2),
    "JSON a million deep": (lambda: '{"a":' * 10**6, 2),
    "aliases to 123,000 nodes": (lambda: aliases(6), 0),
    "aliases to 10^30 nodes": (lambda: aliases(31), 2),
    "a quantity of 100 characters": (lambda: WEB.format(replicas=2, cpu="0" * 99 + "1"), 0),
    "a quantity of 10 MB": (lambda: WEB.format(replicas=2, cpu="1" * 10**7), 1),
    "an exponent of -308": (lambda: WEB.format(replicas=2, cpu="1e-308"), 0),
    "an exponent of 10^9": (lambda: WEB.format(replicas=2, cpu="1e1000000000"), 1),
    "2 replicas": (lambda: WEB.format(replicas=2, cpu=1), 0),
    "2,000,000,000 replicas": (lambda: WEB.format(replicas=2 * 10**9, cpu=1), 1),
}


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP, CPU_CAP))


def run(name: str, folder: str, arguments: list[str], expected: int, words: str = "") -> bool:
    """Return whether it ends with the expected status, and says the words."""
    with Path(folder, "log").open("w+") as log:
        command = [*PODSIZE, *arguments]
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, preexec_fn=cap)
        _, status, usage = os.wait4(child.pid, 0)
        log.seek(0)
        said = log.read()
    status = os.waitstatus_to_exitcode(status)
    print(f"{name:30} exit {status}  {usage.ru_utime + usage.ru_stime:5.2f} CPU s")
    is_clean = not re.search("out of memory|internal error|Traceback", said)
    return status == expected and is_clean and words in said


def main() -> None:
    right = True
    with tempfile.TemporaryDirectory() as folder:
        for name, (make, expected) in CASES.items():
            Path(folder, "in.yaml").write_text(make())
            right &= run(name, folder, ["plan", "in.yaml"], expected)
        with usage_limits.cases(Path(folder)) as cases:
            for name, (arguments, expected, words) in cases.items():
                right &= run(name, folder, ["recommend", *arguments], expected, words)
    sys.exit(0 if right else "A case did not end as expected.")


if __name__ == "__main__":
    main()
