"""Times as the reports of usage print them."""

from datetime import UTC, datetime


def moment(seconds: int) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def day(seconds: int) -> str:
    return moment(seconds).partition("T")[0]
