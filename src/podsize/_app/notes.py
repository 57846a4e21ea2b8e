"""What a user should know about the environments that were found."""

import os
from collections.abc import Iterator, Sequence

from podsize._app.environment import Environment, EnvironmentSpec
from podsize._environments.deploy_tree import deploys_others
from podsize._model.wording import some_of
from podsize._sources.helm.source import other_values_files


def notes_on(environments: Sequence[Environment], spec: EnvironmentSpec) -> Iterator[str]:
    if spec.name:
        return
    if len(environments) > 1 and spec.knows_cluster:
        yield "every environment is checked against this one cluster. Choose its own with --env."
    if hint := values_hint(environments, spec):
        yield hint


def values_hint(environments: Sequence[Environment], spec: EnvironmentSpec) -> str | None:
    """For charts that were found in a search, and have values files that nothing names."""
    sources = {source for each in environments for source in each.contents.sources}
    charts = sorted(s.path for s in sources if s.takes_values and s.path not in spec.paths)
    charts += sorted({path for each in environments for path in each.contents.broken})
    # Such as the chart of an Application whose values file is chosen by a value that is not set.
    charts += sorted({s.path for s in sources if s.uncounted} - {*charts, *spec.paths})
    checkout = environments[0].contents.starts.options.checkout
    files = {c: other_values_files(c, checkout) if checkout.holds(c) else [] for c in charts}
    having = [chart for chart in charts if files[chart]]
    if spec.name or spec.values or not having:
        return None
    # Failing one that deploys others with its defaults, the one with the most to say may.
    parents = {source.path for source in sources if deploys_others(source)}
    chart = max(having, key=lambda c: (c in parents, sum(map(os.path.getsize, files[c]))))
    file = next((name for name in files[chart] if "prod" in name), files[chart][0])
    return (
        f"only default values were used for {some_of(having, most=2)}. For one environment, "
        f"pass its values: {chart} --values {file}"
    )
