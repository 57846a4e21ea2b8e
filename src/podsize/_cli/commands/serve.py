"""`podsize serve`."""

from importlib.util import find_spec
from typing import Any

import click

from podsize._cli.options import context_option, kubeconfig_option, policy_option
from podsize._model.errors import PodsizeError

_EXTRA = ("starlette", "uvicorn", "prometheus_client")


@click.command("serve")
@click.option(
    "--tls-cert", required=True, type=click.Path(), metavar="FILE", help="The certificate, as PEM."
)
@click.option(
    "--tls-key", required=True, type=click.Path(), metavar="FILE", help="Its private key, as PEM."
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, metavar="HOST", help="The address to bind."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8443,
    metavar="PORT",
    help="The port; 0 takes a free one. [default: 8443]",
)
@policy_option
@click.option(
    "--recommendations",
    type=click.Path(),
    metavar="FILE",
    help="Resize pods as this output of `recommend -o json` advises.",
)
@click.option("--include-review", is_flag=True, help="Apply the advice that is for review too.")
@click.option(
    "--enforce", is_flag=True, help="Deny pods that break the policy, instead of warning."
)
@context_option
@kubeconfig_option
def command(**options: Any) -> None:
    """Apply the policy to new pods, as an admission webhook.

    Serves /mutate, /healthz, /readyz and /metrics over TLS. The certificate, policy and
    recommendations are read again when they change. LimitRanges, PriorityClasses and
    RuntimeClasses are watched in the cluster, if one is configured.

    \b
    Examples:
      podsize serve --tls-cert tls.crt --tls-key tls.key
      podsize serve --tls-cert tls.crt --tls-key tls.key --host 0.0.0.0 --enforce
    """
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise PodsizeError(
            f"serve needs the webhook extra, and {missing[0]} is missing. "
            "Install podsize[webhook]; in a clone, run: pip install '.[webhook]'"
        )
    from podsize._webhook.serving.server import ServerSettings, serve

    serve(ServerSettings(**options))
