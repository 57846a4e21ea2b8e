"""The options that every planning command shares, and the run that they describe."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from podsize._app.environment import FLAGS, ClusterAccess, EnvironmentSpec
from podsize._app.run import Run
from podsize._cli.output import Terminal
from podsize._model.errors import InvalidValueError, PodsizeError
from podsize._model.objects.selectors import parse_selector
from podsize._model.policy.environments import checked_kube_version
from podsize._policy.overrides.flags import parse_flags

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
exclude_option = click.option(
    "--exclude", multiple=True, metavar="GLOB", help="Skip these files and folders."
)
allow_path_option = click.option(
    "--allow-path",
    "allowed",
    multiple=True,
    type=click.Path(exists=True),
    metavar="DIR",
    help="Also read and write below this folder, outside the checkout.",
)
selector_option = click.option(
    "-l",
    "--selector",
    type=parse_selector,
    metavar="LABELS",
    help="Take only workloads, or pods, with these labels: team=shop,tier!=db.",
)
fail_on_option = click.option(
    "--fail-on",
    type=click.Choice(["error", "warning", "not-counted"]),
    multiple=True,
    help="Exit with 1 on this too. Repeat it for warning and not-counted. [default: error]",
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
    "kube_version": click.option(
        "--kube-version", metavar="X.Y", help="The version of Kubernetes. [default: the cluster's]"
    ),
    "api_versions": click.option(
        "--api-versions", multiple=True, metavar="API", help="An API that charts may count on."
    ),
    "fetch": click.option("--fetch", is_flag=True, help="Download remote charts and repositories."),
    **{name: click.option(f"--{name}", is_flag=True, help=text) for name, text in FLAGS.items()},
    "allow_commands": click.option(
        "--allow-commands", is_flag=True, help="Run the policy's commands, and a helmfile's hooks."
    ),
    "allowed": allow_path_option,
    "only": click.option(
        "--env", "only", multiple=True, metavar="GLOB", help="Only the environments of this name."
    ),
    "exclude": exclude_option,
    "jobs": click.option(
        "--jobs",
        type=click.IntRange(1),
        metavar="N",
        help="How many charts and overlays to render at once. [default: the cores]",
    ),
    "no_cache": click.option(
        "--no-cache", is_flag=True, help="Neither read nor keep what Helm and Kustomize render."
    ),
    "node_count": click.option(
        "--node-count",
        type=click.IntRange(0),
        metavar="N",
        help="A DaemonSet's pods when no nodes are known. Without it, quotas are unknown.",
    ),
    "is_whole": click.option(
        "--all", "is_whole", is_flag=True, help="Print everything, also notes. [default: a screen]"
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


def _run_of(options: dict[str, Any], terminal: Terminal) -> Run:
    overrides = parse_flags(options["classes"], options["memory"], options["requests"])
    if options["cluster"] and options["existing"]:
        raise click.UsageError("Give --cluster or --existing, not both.")
    if "-" in options["paths"] and "-" in options["existing"]:
        raise click.UsageError("Only one of PATH and --existing can be standard input.")
    access = ClusterAccess(options["context"], options["kubeconfig"])
    spec = EnvironmentSpec(
        paths=options["paths"],
        namespace=options["namespace"],
        values=options["values"],
        settings=options["settings"],
        release=options["release"],
        existing=options["existing"],
        cluster=access if options["cluster"] else None,
        kube_version=_kube_version(options["kube_version"]),
        api_versions=tuple(api for each in options["api_versions"] for api in each.split(",")),
        fetch=options["fetch"],
        enabled=frozenset(name for name in FLAGS if options[name]),
        allow_commands=options["allow_commands"],
        allowed=options["allowed"],
    )
    return Run(
        spec,
        terminal,
        policy_file=options["policy"],
        overrides=overrides,
        node_count=options["node_count"],
        only=options["only"],
        exclude=options["exclude"],
        jobs=options["jobs"],
        is_whole=options["is_whole"],
        uses_cache=not options["no_cache"],
    )


def _kube_version(text: str | None) -> str | None:
    try:
        return None if text is None else checked_kube_version(text)
    except InvalidValueError as error:
        raise click.UsageError(f"--kube-version: {error}") from None


def require_input(run: Run, *, or_cluster: bool = True) -> None:
    if not (run.has_paths or (or_cluster and run.spec.knows_cluster)):
        raise click.UsageError("Give a PATH: a file, a folder, or - for standard input.")


def stop_if_broken(problems: Sequence[str]) -> None:
    """Raise the problems, if there are any. Call this after the rest is printed."""
    if problems:
        raise PodsizeError(*problems, "The rest is shown. To skip a path, use --exclude.")


def planning_options(function: Command) -> Command:
    """Add the shared options to a command, which gets them as one `Run`."""

    @wraps(function)
    def with_run(**values: Any) -> Any:
        terminal = Terminal(is_whole=values["is_whole"])
        run = _run_of({name: values.pop(name) for name in _SHARED}, terminal)
        # Held to the end, so that the process exits without freeing a plan object by object.
        click.get_current_context().ensure_object(list).append(run)
        with terminal.display.logged():
            return function(run, **values)

    command: Command = with_run
    for option in reversed(_SHARED.values()):
        command = option(command)
    return command
