"""The words by which repositories name their environments, and what is none."""

import re

STAGES = frozenset(
    """acceptance canary ci demo dev development integration live local nonprod perf pre-prod
    preprod preview prd prod production qa sandbox stage staging stg test testing
    uat""".split()  # noqa: SIM905
)
ALSO_APPLICATIONS = frozenset(("canary", "ci", "demo", "integration", "local", "preview", "test"))
"""The stages whose names an application or a folder of tools may have as well."""
PARENTS = frozenset(("clusters", "env", "environments", "envs", "overlays"))
"""Each folder right below one of these is an environment."""
_COMMON = frozenset(("base", "bases", "common", "shared"))


def words_of(name: str) -> list[str]:
    return re.split(r"[-._/]", name.lower())


def is_common(name: str) -> bool:
    """Whether a file or folder of this name lies under its siblings, as `base` does."""
    return not _COMMON.isdisjoint(words_of(name))
