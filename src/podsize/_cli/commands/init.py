"""`podsize init`."""

import click

from podsize._app.commands.first_policy import DEFAULT_POLICY, draft_policy, save_policy
from podsize._cli.options import exclude_option, namespace_option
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
def command(
    paths: tuple[str, ...], policy: str, namespace: str | None, exclude: tuple[str, ...]
) -> None:
    """Write a commented first policy from your manifests.

    It never replaces a file. With no PATH it reads the working directory.

    \b
    Examples:
      podsize init k8s/
      podsize init k8s/ --policy -
    """
    text = draft_policy(paths or ["."], namespace, policy, exclude)
    if policy == "-":
        print_text(text)
        return
    save_policy(policy, text)
    print_lines(
        [printable(f"Wrote {policy}. Next: podsize plan {' '.join(paths) or '.'}")], err=True
    )
