"""A first policy: environments and excludes, and in comments what else it could say."""

import json
from collections.abc import Mapping, Sequence
from statistics import median_low
from string import Template

from podsize._model.findings.codes import Reading
from podsize._model.policy.clusters import RegisteredCluster
from podsize._model.policy.environments import NamedEnvironment
from podsize._model.results.analysis import Analysis
from podsize._model.values.amounts import CPU, GI, MEMORY, ceil_div, format_amount
from podsize._model.wording import counted
from podsize._reports.text import printable

_MI = GI // 1024
_TEXT = Template("""\
# What this repository deploys. As it stands, this file changes no size.
apiVersion: podsize.dev/v1
kind: Policy
spec:
$environments$clusters  # Paths that the search skips.
  exclude:$exclude

  # What one core and one Gi cost a month. Reports then show money.
  # prices: {cpu: 24, memory: 3.2, currency: USD}

  # Your nodes, to check the fit with no cluster at hand.
  # nodePools:
  #   - {name: general, allocatable: {cpu: 4, memory: 16Gi}, count: 3}

  # Findings to silence, by code.
  # ignore: [no-requests]
$kinds
  # The keys below size and bound pods. Their numbers are $sample.
  # See their effect with `podsize plan --explain` before you run `podsize write`.

  # No container may be larger.
  # memory: {max: $largest}

  # A default class sizes every container that leaves a value open. One that declares no memory
  # gets this limit, and is killed above it.
  # classes:
  #   - {name: general, default: true, cpuPerGi: $cpu_per_gi, memory: {default: $size, requestRatio: $ratio}}
""")  # noqa: E501


def starter_policy(
    analyses: Sequence[Analysis],
    environments: Sequence[NamedEnvironment],
    exclude: Mapping[str, str],
    *,
    lists_environments: bool,
    clusters: Sequence[RegisteredCluster] = (),
) -> str:
    """`exclude` has each glob with its reason, if podsize chose it."""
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
        environments=_environments(environments, "" if lists_environments else "# "),
        clusters=_clusters(clusters),
        exclude="".join(_excluded(*each) for each in exclude.items()) or " []",
        cpu_per_gi=format_amount(CPU, max(ceil_div(median_low(per_gi or [250]), 50), 1) * 50),
        size=format_amount(MEMORY, _power_of_two(max(median_low(sizes or [256 * _MI]), 64 * _MI))),
        ratio=f"{median_low(tenths or [10]) / 10:g}",
        kinds=_unknown_kinds(analyses),
    )


def _environments(environments: Sequence[NamedEnvironment], start: str) -> str:
    lines = ["environments:"]
    for each in environments:
        lines += f"  - name: {_quoted(each.name)}", "    paths:"
        lines += (f"      - {_quoted(path)}" for path in each.paths)
        for key, items in (("values", each.values), ("set", each.set)):
            if items:
                lines += f"    {key}:", *(f"      - {_quoted(item)}" for item in items)
        lines += [f"    namespace: {_quoted(each.namespace)}"] if each.namespace else []
    text = "".join(f"  {start}{line}\n" for line in lines)
    return f"  # Each is planned alone. Rename them as you like.\n{text}\n" if environments else ""


def _clusters(clusters: Sequence[RegisteredCluster]) -> str:
    lines = []
    for each in clusters:
        labels = ", ".join(f"{_quoted(k)}: {_quoted(v)}" for k, v in sorted(each.labels.items()))
        lines.append(f"  #   - {{name: {_quoted(each.name)}, labels: {{{labels}}}}}\n")
    advice = "Your ApplicationSets deploy to these. Keep those to plan, and check their labels."
    return f"  # {advice}\n  # clusters:\n{''.join(lines)}\n" if lines else ""


def _excluded(glob: str, reason: str) -> str:
    return f"\n    - {_quoted(glob)}" + (reason and f"  # {reason}")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _power_of_two(amount: int) -> int:
    return _MI << (ceil_div(amount, _MI) - 1).bit_length()


def _unknown_kinds(analyses: Sequence[Analysis]) -> str:
    entries: dict[tuple[str, str], str] = {}
    for finding in (each for analysis in analyses for each in analysis.findings):
        if finding.code == Reading.UNKNOWN_KIND.slug and finding.key and finding.suggestion:
            entries.setdefault(finding.key[:2], printable(finding.suggestion))
    lines = "".join(f"  #   - {entry}\n" for entry in entries.values())
    return lines and f"\n  # Your own kinds. Check the paths.\n  # kinds:\n{lines}"
