"""`podsize write`."""

import click

from podsize._app.run import Run
from podsize._cli.options import planning_options, require_input


@click.command("write")
@planning_options
@click.option(
    "--check",
    is_flag=True,
    help="Write nothing; fail if a file would change, or a source was not read.",
)
@click.option("--diff", "show_diff", is_flag=True, help="Write nothing; print what would change.")
def command(run: Run, check: bool, show_diff: bool) -> int:
    """Write the decided sizes, HPAs and PodGroups into the files.

    Only the changed values are touched. A Kustomize overlay gets a patch for a shared base, and a
    Helm chart gets values. If anything is wrong, no file is changed.

    \b
    Examples:
      podsize write k8s/ --diff
      podsize write k8s/ --request web/app:cpu=300m
      podsize write overlays/prod --check
      podsize write chart/ --values prod.yaml
    """
    from podsize._app.commands.writing import undo_interrupted_write
    from podsize._cli.writing import write_changes

    require_input(run, or_cluster=False)
    if "-" in run.spec.paths:
        raise click.UsageError("Standard input cannot be written back. Use podsize render.")
    undo_interrupted_write(run, dry_run=check or show_diff)
    run.require_whole()
    return write_changes(run, run.plans(), check=check, show_diff=show_diff)
