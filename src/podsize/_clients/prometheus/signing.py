"""Signature Version 4, for Amazon Managed Service for Prometheus."""

from collections.abc import Callable
from typing import TypeVar

import httpx2

from podsize._clients.prometheus.deadlines import within
from podsize._model.errors import PodsizeError

T = TypeVar("T")
CREDENTIAL_SECONDS = 300
"""This is long enough for a person to type a code."""


class AmazonSigner:
    """Signs with the credentials that the AWS command line would use."""

    def __init__(self, region: str) -> None:
        try:
            from botocore.exceptions import BotoCoreError
            from botocore.session import Session
        except ImportError:
            fix = "Run: pip install 'podsize[aws]'"
            raise PodsizeError(f"--prometheus-aws-region needs botocore. {fix}") from None
        self._region = region
        try:
            self._credentials = _in_time(Session().get_credentials)
        except BotoCoreError as error:
            raise _no_credentials(error) from None
        if self._credentials is None:
            raise _no_credentials("none were found")

    def sign(self, request: httpx2.Request) -> list[str]:
        """Add the headers, and return the secrets that are in them."""
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            credentials = _in_time(self._credentials.get_frozen_credentials)
        except (BotoCoreError, ClientError) as error:
            raise _no_credentials(error) from None
        signed = AWSRequest(request.method, str(request.url), data=request.content)
        SigV4Auth(credentials, "aps", self._region).add_auth(signed)
        request.headers.update(dict(signed.headers))
        return [secret for secret in (credentials.token, credentials.access_key) if secret]


def _in_time(lookup: Callable[[], T]) -> T:
    """botocore waits for a `credential_process` without end."""
    try:
        return within(CREDENTIAL_SECONDS, lookup)
    except TimeoutError:
        raise _no_credentials(f"none came within the limit of {CREDENTIAL_SECONDS} s") from None


def _no_credentials(cause: object) -> PodsizeError:
    return PodsizeError(
        f"no AWS credentials to sign for Prometheus with: {str(cause).rstrip('.')}. "
        "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    )
