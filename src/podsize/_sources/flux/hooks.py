"""Which of a chart's hooks and tests a HelmRelease runs."""

import re

from podsize._model.objects.document import Json, dig
from podsize._model.objects.edits import Edit, apply_edits
from podsize._model.objects.manifest import HELM_HOOK
from podsize._sources.flux.specs import ReleaseSpec, ReleaseTests

_WEIGHT = (*HELM_HOOK[:-1], "helm.sh/hook-weight")
_TESTS = ("test", "test-success")
_AFTER_ALL_HOOKS = 1_000_000


def as_run(data: Json, spec: ReleaseSpec) -> Json | None:
    """Leave a hook only the events at which Flux runs it. Give None if there are none.

    A test runs after each install and upgrade, so it becomes a last hook of both.
    """
    text = dig(data, HELM_HOOK)
    if not isinstance(text, str) or not text.strip():
        return data
    actions = {"install": spec.install, "upgrade": spec.upgrade}
    off = tuple(f"-{name}" for name, action in actions.items() if action.disable_hooks)
    events = [each.strip().lower() for each in text.split(",")]
    kept = [each for each in events if not each.endswith(off) and not each.startswith("test")]
    edits = []
    if any(each in _TESTS for each in events) and _is_chosen(data, spec.test):
        weight = str(dig(data, _WEIGHT))
        own = int(weight) if re.fullmatch("[+-]?[0-9]{1,5}", weight) else 0
        if not kept:
            edits.append(Edit(_WEIGHT, str(_AFTER_ALL_HOOKS + own)))
        kept = list(dict.fromkeys((*kept, "post-install", "post-upgrade")))
    elif len(off) == len(actions) or not kept:
        return None
    return data if kept == events else apply_edits(data, [Edit(HELM_HOOK, ",".join(kept)), *edits])


def _is_chosen(data: Json, tests: ReleaseTests) -> bool:
    name = dig(data, ("metadata", "name"))
    only = [each.name for each in tests.filters if not each.exclude]
    is_excluded = any(each.exclude and each.name == name for each in tests.filters)
    return tests.enable and not is_excluded and (not only or name in only)
