"""A commented first policy, with numbers taken from the manifests."""

import json
from collections.abc import Mapping, Sequence
from statistics import median_low
from string import Template

from podsize._model.findings.codes import Reading
from podsize._model.results.analysis import Analysis
from podsize._model.values.amounts import CPU, GI, MEMORY, ceil_div, format_amount
from podsize._model.wording import counted
from podsize._reports.text import printable

_MI = GI // 1024
_TEXT = Template("""\
# A first policy, made from $sample. Review its numbers,
# see their effect with `podsize plan --explain`, and apply them with `podsize write`.
apiVersion: podsize.dev/v1
kind: Policy
spec:
  memory:
    # No container may be larger.
    max: $largest

  # A class sizes what a container leaves open. Declared values stay as they are.
  classes:
    - name: general
      # With false, only pods annotated `podsize.dev/class: general` get it.
      default: $is_default
      # The CPU request for each Gi of requested memory.
      cpuPerGi: $cpu_per_gi
      memory:
        # The limit of a container that declares no memory. It is killed above it.
        default: $size
        # Its request, as a share of that limit.
        requestRatio: $ratio

  # What one core and one Gi cost a month. Reports then show money.
  # prices: {cpu: 24, memory: 3.2, currency: USD}

  # Your nodes, to check the fit with no cluster at hand.
  # nodePools:
  #   - {name: general, allocatable: {cpu: 4, memory: 16Gi}, count: 3}

  # Findings to silence, by code.
  # ignore: [limit-added]
$kinds""")


def starter_policy(analyses: Sequence[Analysis], *, is_default: bool) -> str:
    workloads = [workload for analysis in analyses for workload in analysis.workloads]
    containers = [c.declared for w in workloads for s in w.pod_sets for c in s.containers]
    requested = [{**container.limits, **container.requests} for container in containers]
    sizes = [
        size for c in containers if (size := c.limits.get(MEMORY) or c.requests.get(MEMORY, 0)) > 0
    ]
    per_gi = [
        r[CPU] * GI // r[MEMORY] for r in requested if r.get(CPU, 0) > 0 and r.get(MEMORY, 0) >= _MI
    ]
    tenths = [
        min(ceil_div(c.requests[MEMORY] * 10, c.limits[MEMORY]), 10)
        for c in containers
        if c.requests.get(MEMORY, 0) > 0 < c.limits.get(MEMORY, 0)
    ]
    planned = [c.admitted for w in workloads for s in w.pod_sets for c in s.containers]
    largest = max([4 * GI, *sizes, *(container.limits.get(MEMORY, 0) for container in planned)])
    return _TEXT.substitute(
        sample=f"the medians of {counted(len(sizes), 'sized container')}"
        if sizes
        else "common values",
        largest=format_amount(MEMORY, _power_of_two(2 * largest)),
        is_default=str(is_default).lower(),
        cpu_per_gi=format_amount(CPU, max(ceil_div(median_low(per_gi or [250]), 50), 1) * 50),
        size=format_amount(MEMORY, _power_of_two(max(median_low(sizes or [256 * _MI]), 64 * _MI))),
        ratio=f"{median_low(tenths or [10]) / 10:g}",
        kinds=_unknown_kinds(analyses),
    )


def starter_environments(
    paths: Mapping[str, Sequence[str]], namespace: str | None, exclude: Sequence[str]
) -> str:
    lines = (
        ["", "  # Each is planned alone. Rename them as you like.", "  environments:"]
        if paths
        else []
    )
    for name, own in paths.items():
        lines += f"    - name: {json.dumps(name)}", f"      paths: {json.dumps(own)}"
        lines += [f"      namespace: {json.dumps(namespace)}"] if namespace else []
    lines += ["", f"  exclude: {json.dumps(exclude)}"] if exclude else []
    return "".join(f"{line}\n" for line in lines)


def _power_of_two(amount: int) -> int:
    return _MI << (ceil_div(amount, _MI) - 1).bit_length()


def _unknown_kinds(analyses: Sequence[Analysis]) -> str:
    entries: dict[tuple[str, str], str] = {}
    for finding in (each for analysis in analyses for each in analysis.findings):
        if finding.code == Reading.UNKNOWN_KIND.slug and finding.key and finding.suggestion:
            entries.setdefault(finding.key[:2], printable(finding.suggestion))
    lines = "".join(f"  #   - {entry}\n" for entry in entries.values())
    return lines and f"\n  # Your own kinds. Check the paths.\n  # kinds:\n{lines}"
