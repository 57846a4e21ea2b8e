"""The options that every planning command shares, and the run that they describe."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

import click

from podsize._app.existing import read_existing
from podsize._cli.output import print_lines
from podsize._engine.fitting import running_workloads
from podsize._engine.planning import analyse
from podsize._model.errors import PodsizeError
from podsize._model.objects.document import Document
from podsize._model.objects.manifest import identify
from podsize._model.policy.spec import PolicySpec
from podsize._model.results.analysis import Analysis
from podsize._policy.sizing.overrides import Overrides, parse_flags
from podsize._reports.text import printable
from podsize._sources.helm.options import HelmOptions
from podsize._sources.inputs import Inputs
from podsize._sources.policy_file import find_policy, policy_near

if TYPE_CHECKING:
    from podsize._clients.kubernetes.kubeconfig import Connection

Command = Callable[..., Any]

policy_option = click.option(
    "--policy", type=click.Path(), metavar="FILE", help="The policy. [default: ./podsize.yaml]"
)
namespace_option = click.option(
    "-n", "--namespace", metavar="NAME", help="The namespace of objects that name none."
)
context_option = click.option("--context", metavar="NAME", help="The kubeconfig context to use.")
kubeconfig_option = click.option(
    "--kubeconfig", type=click.Path(), metavar="FILE", help="The kubeconfig file to use."
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["error", "warning"]),
    default="error",
    show_default=True,
    help="The least severity that exits with 1.",
)

_SHARED = {
    "paths": click.argument(
        "paths", nargs=-1, type=click.Path(allow_dash=True), metavar="[PATH]..."
    ),
    "policy": policy_option,
    "namespace": namespace_option,
    "existing": click.option(
        "--existing",
        multiple=True,
        type=click.Path(allow_dash=True),
        metavar="FILE",
        help="What the cluster holds already: a snapshot, or the output of kubectl get.",
    ),
    "cluster": click.option("--cluster", is_flag=True, help="Read that from the live cluster."),
    "context": context_option,
    "kubeconfig": kubeconfig_option,
    "classes": click.option(
        "--class", "classes", multiple=True, metavar="[TARGET:]NAME", help="Use this compute class."
    ),
    "memory": click.option(
        "--memory", multiple=True, metavar="[TARGET:]SIZE", help="Use this memory size."
    ),
    "requests": click.option(
        "--request",
        "requests",
        multiple=True,
        metavar="[TARGET:]cpu=Q,memory=Q",
        help="Set requests, and scale the limits with them. "
        "TARGET is WORKLOAD[/PODSET][/CONTAINER] and may hold globs.",
    ),
    "values": click.option(
        "--values", multiple=True, type=click.Path(), metavar="FILE", help="A chart's values file."
    ),
    "settings": click.option(
        "--set", "settings", multiple=True, metavar="KEY=VALUE", help="A chart's value."
    ),
    "release": click.option("--release", metavar="NAME", help="A chart's release name."),
    "node_count": click.option(
        "--node-count",
        type=click.IntRange(0),
        default=1,
        metavar="N",
        help="A DaemonSet's pods when no nodes are known. [default: 1]",
    ),
}


def output_option(*formats: str) -> Callable[[Command], Command]:
    return click.option(
        "-o",
        "--output",
        type=click.Choice(formats),
        default=formats[0],
        show_default=True,
        help="The format.",
    )


class Run:
    """The shared options' values. Each input is read once, when it is first needed."""

    def __init__(self, **options: Any) -> None:
        self.options = options
        self.paths: Sequence[str] = options["paths"]
        self.overrides = parse_flags(options["classes"], options["memory"], options["requests"])
        if options["cluster"] and options["existing"]:
            raise click.UsageError("Give --cluster or --existing, not both.")
        if "-" in self.paths and "-" in options["existing"]:
            raise click.UsageError("Only one of PATH and --existing can be standard input.")

    @cached_property
    def policy(self) -> PolicySpec | None:
        policy = find_policy(self.options["policy"])
        if policy is None and (unused := policy_near(self.paths)):
            note = f"note: no policy is in use. To use the one nearby, add --policy {unused}"
            print_lines([printable(note)], err=True)
        return policy

    @cached_property
    def namespace(self) -> str:
        if self.options["cluster"] and not self.options["namespace"]:
            return self._connection.config.namespace
        return str(self.options["namespace"] or "default")

    @cached_property
    def _connection(self) -> Connection:
        from podsize._clients.kubernetes.kubeconfig import connect

        return connect(self.options["context"], self.options["kubeconfig"])

    @cached_property
    def inputs(self) -> Inputs:
        if not self.paths:
            raise click.UsageError("Give a PATH: a file, a folder, or - for standard input.")
        inputs = Inputs(self.paths, self.helm)
        self.require_chart(inputs)
        return inputs

    def require_chart(self, *inputs: Inputs) -> None:
        """Helm's options must apply to something. In a diff, one side is enough."""
        helm = self.helm
        if (helm.values or helm.settings or helm.release) and not any(i.charts for i in inputs):
            raise PodsizeError("--values, --set and --release need a folder with a Chart.yaml.")

    @property
    def helm(self) -> HelmOptions:
        options = self.options
        return HelmOptions(
            options["values"], options["settings"], options["release"], self.namespace
        )

    @cached_property
    def existing(self) -> list[Document]:
        if self.options["cluster"]:
            from podsize._clients.kubernetes.listing import read_cluster

            reading = read_cluster(self._connection, self.policy, self._own_namespaces)
            return [Document(data) for data in reading.objects]
        return [document for path in self.options["existing"] for document in read_existing(path)]

    def _own_namespaces(self) -> Iterator[str]:
        yield self.namespace
        # `diff` reads its paths itself, and one may exist only in another revision.
        with suppress(PodsizeError):
            for document in self.inputs.documents if self.paths else ():
                yield identify(document, self.namespace).key.namespace or self.namespace

    @cached_property
    def documents(self) -> Sequence[Document]:
        """What the paths hold. With none, the workloads that are running."""
        if self.paths or not (self.options["cluster"] or self.options["existing"]):
            return self.inputs.documents
        only = self.options["namespace"]
        running = running_workloads(self.existing, self.policy, self.namespace)
        return [each.document for each in running if only in (None, each.key.namespace)]

    def analyse(
        self, documents: Sequence[Document] | None = None, overrides: Overrides | None = None
    ) -> Analysis:
        self._last_analysis = analyse(
            self.documents if documents is None else documents,
            policy=self.policy,
            existing=self.existing,
            namespace=self.namespace,
            overrides=self.overrides if overrides is None else overrides,
            node_count=self.options["node_count"],
        )
        return self._last_analysis


def planning_options(function: Command) -> Command:
    """Add the shared options to a command, which gets them as one `Run`."""

    @wraps(function)
    def with_run(**values: Any) -> Any:
        run = Run(**{name: values.pop(name) for name in _SHARED})
        # Held to the end, so that the process exits without freeing a plan object by object.
        click.get_current_context().ensure_object(list).append(run)
        return function(run, **values)

    command: Command = with_run
    for option in reversed(_SHARED.values()):
        command = option(command)
    return command
