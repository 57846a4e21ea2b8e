"""What a user should know about the environments that were found."""

import os
from collections.abc import Iterator, Sequence

from podsize._app.environment import Environment, EnvironmentSpec
from podsize._model.wording import some_of
from podsize._sources.helm.source import other_values_files


def notes_on(environments: Sequence[Environment], spec: EnvironmentSpec) -> Iterator[str]:
    if spec.name:
        return
    if len(environments) > 1 and spec.knows_cluster:
        yield "every environment is checked against this one cluster. Choose its own with --env."
    sources = {source for each in environments for source in each.contents.sources}
    charts = sorted(s.path for s in sources if s.takes_values and s.path not in spec.paths)
    charts += sorted({path for each in environments for path in each.contents.broken})
    # Such as the chart of an Application whose values file is chosen by a value that is not set.
    charts += sorted({s.path for s in sources if s.uncounted} - {*charts, *spec.paths})
    files = {c: other_values_files(c) for c in charts}
    if (having := [chart for chart in charts if files[chart]]) and not spec.values:
        # The chart with the most to say is the likeliest to deploy the others.
        chart = max(having, key=lambda chart: sum(map(os.path.getsize, files[chart])))
        file = next((name for name in files[chart] if "prod" in name), files[chart][0])
        yield (
            f"only default values were used for {some_of(having, most=2)}. For one environment, "
            f"pass its values: {chart} --values {file}"
        )
