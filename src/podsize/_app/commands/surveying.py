"""The survey of one cluster's nodes."""

from collections.abc import Sequence

from podsize._app.environment import Destination
from podsize._app.run import Run
from podsize._engine.draining import survey_nodes
from podsize._model.results.analysis import Analysis
from podsize._model.results.drains import NodeSurvey
from podsize._model.results.fit import Fit


def survey(run: Run, without: Sequence[str]) -> NodeSurvey:
    """With no paths and no resize there is no release, and the pods are taken as they run."""
    flags = run.overrides
    if not (run.has_paths or flags.classes or flags.memory or flags.requests):
        destination = Destination(run.spec, run.checkout)
        existing = destination.read_existing(run.policy)
        empty = Analysis((), (), Fit(), (), kube_version=run.spec.kube_version)
        return survey_nodes(empty, existing, run.policy, destination.namespace, without)
    environment = run.only_environment
    analysis = run.plan(environment).analysis
    run.listener.findings([each for each in analysis.findings if each.severity == "error"])
    return survey_nodes(analysis, environment.existing, run.policy, environment.namespace, without)
