"""`podsize init`."""

import shlex

import click

from podsize._app.commands.first_policy import DEFAULT_POLICY, draft_policy, save_policy
from podsize._cli.options import allow_path_option, exclude_option, namespace_option
from podsize._cli.output import print_lines, print_text
from podsize._reports.text import printable


@click.command("init")
@click.argument("paths", nargs=-1, type=click.Path(allow_dash=True), metavar="[PATH]...")
@click.option(
    "--policy",
    type=click.Path(allow_dash=True),
    default=DEFAULT_POLICY,
    metavar="FILE",
    help=f"Where to write it, or - to print it. [default: ./{DEFAULT_POLICY}]",
)
@namespace_option
@exclude_option
@allow_path_option
def command(
    paths: tuple[str, ...],
    policy: str,
    namespace: str | None,
    exclude: tuple[str, ...],
    allowed: tuple[str, ...],
) -> None:
    """Write down your environments, and the paths to skip, as a first policy.

    It changes no size, and excludes what cannot be read. It never replaces a file. With no PATH
    it reads the working directory.

    \b
    Examples:
      podsize init k8s/
      podsize init k8s/ --policy -
    """
    text, notes, is_enough = draft_policy(paths or ["."], namespace, policy, exclude, allowed)
    print_lines((printable(f"note: {note}") for note in notes), err=True)
    if policy == "-":
        print_text(text)
        return
    save_policy(policy, text)
    words = ["podsize", "plan", *(() if is_enough else paths or ["."])]
    words += ["--policy", policy] if policy != DEFAULT_POLICY else []
    print_lines([printable(f"Wrote {policy}. Next: {shlex.join(words)}")], err=True)
