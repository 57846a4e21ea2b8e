"""Input at and past each documented limit, run under a cap on memory and CPU time.

python benchmarks/limits.py [files] [usage] [sources] [cluster] [webhook]
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from types import ModuleType

import cluster_limits
import source_limits
import usage_limits
import webhook_limits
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
    "aliases to 1,200 nodes": (lambda: aliases(4), 0),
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
    variables = {**os.environ, "PODSIZE_CACHE_DIR": f"{folder}/cache", "no_proxy": "127.0.0.1"}
    with Path(folder, "log").open("w+") as log:
        child = subprocess.Popen(
            [*PODSIZE, *arguments],
            cwd=folder,
            env=variables,
            stdout=log,
            stderr=log,
            preexec_fn=cap,
        )
        _, status, usage = os.wait4(child.pid, 0)
        log.seek(0)
        said = " ".join(log.read().split())
    status = os.waitstatus_to_exitcode(status)
    is_clean = not re.search("out of memory|internal error|Traceback", said)
    is_right = status == expected and is_clean and words in said
    print(f"{name:30} exit {status}  {usage.ru_utime + usage.ru_stime:5.2f} CPU s", flush=True)
    if not is_right:
        print(f"  Expected exit {expected} and {words!r}. It said: {said[-1000:]}")
    return is_right


def files_within_limits() -> bool:
    right = True
    with tempfile.TemporaryDirectory() as folder:
        for name, (make, expected) in CASES.items():
            Path(folder, "in.yaml").write_text(make())
            right &= run(name, folder, ["plan", "in.yaml"], expected)
    return right


def cases_within_limits(module: ModuleType) -> bool:
    with tempfile.TemporaryDirectory() as folder, module.cases(Path(folder)) as cases:
        results = [run(name, folder, *case) for name, case in cases.items()]
    return all(results)


GROUPS = {
    "files": files_within_limits,
    "usage": partial(cases_within_limits, usage_limits),
    "sources": partial(cases_within_limits, source_limits),
    "cluster": partial(cases_within_limits, cluster_limits),
    "webhook": webhook_limits.within_limits,
}


def main() -> None:
    results = [GROUPS[name]() for name in sys.argv[1:] or GROUPS]
    sys.exit(0 if all(results) else "A case did not end as expected.")


if __name__ == "__main__":
    main()
