"""A chart that nothing deploys. It is a release whose layers are the flags."""

import os
import re
from typing import Self

from msgspec.structs import replace

from podsize._model.errors import PodsizeError, located, shown
from podsize._model.objects.document import Document, Json, place_of
from podsize._model.results.uncounted import Uncounted
from podsize._sources.declarations.declared import left_out
from podsize._sources.helm.capabilities import Capabilities
from podsize._sources.helm.charts.store import ChartStore
from podsize._sources.helm.release import ChartRelease, ReleaseSource, RenderedFrom
from podsize._sources.helm.rendering import in_chart
from podsize._sources.helm.values.layers import POLICY_SUFFIX, Parameter, ValuesFile, WrittenValues
from podsize._sources.helm.values.missing import missing_settings
from podsize._sources.provenance import FieldRef
from podsize._sources.source import RenderOptions
from podsize._system.checkout import Checkout
from podsize._system.programs import BuildError, UnavailableError

_LAYER_NOTE = "# Give it to Helm after "
_LACKS_VALUES = "the chart needs values that no file sets"
_SETTING = re.compile(r"((?:\\.|[^=,\\])+)=(\{[^}]*\}|(?:\\.|[^,\\])*)")
_VARIABLE = re.compile(r"\$\{(\w+)[^}]*\}\w*")
_FOLDERS_OF_CHARTS = "chart", "charts", "deploy", "helm", "helm-chart", "k8s"


class BareRelease(ChartRelease, frozen=True, kw_only=True):
    chart: str
    target: str
    """This is the last of the user's values files, or else the chart's values.yaml."""
    named_policy_file: str | None = None
    """This is the file of derived values that the flags name. It need not be there yet."""
    found_as: str | None = None
    """If a search found the chart, this is the path that stands for it."""

    def read(self) -> ReleaseSource:
        """If Helm refuses the chart, this raises.

        Only a found chart that lacks values is uncounted.
        """
        if ValuesFile("-") in self.layers:
            raise PodsizeError("--values cannot be standard input. Give a file.")
        path = self.found_as or self.chart
        try:
            ChartStore(self.options).files_of(self.chart)
        except UnavailableError as error:
            entry = left_out(self.declared_by, error, self.options, self.namespace)
            return BareSource(self, [], [], [entry], path)
        try:
            return BareSource(self, *self.rendered(), path=path)
        except BuildError as error:
            if not (settings := missing_settings(self, error)):
                raise self._with_variables_named(error) from None
            flags = " ".join(f"--set {each}" for each in settings)
            way_out = (
                f"If its pipeline sets them, add {flags}, or put them under set in the policy."
            )
            if not self.found_as:
                hint = f"{path}: {_LACKS_VALUES}. {way_out}"
                raise BuildError(*self._with_variables_named(error).args, hint) from None
        entry = Uncounted(
            file=path,
            cause=_LACKS_VALUES,
            way_out=way_out,
            namespaces=(self.namespace,),
            failure="files",
            placeholders=tuple(settings),
        )
        return BareSource(self, [], [], [entry], path)

    def traced(self, data: Json, template: Document | None, values: WrittenValues) -> Document:
        """No object declares it, so what no value sets is put down to its template."""
        owner = template or self.declared_by
        return Document(data, owner.file, RenderedFrom(data, self, values, owner, template))

    def with_flags_as_layers(self) -> Self:
        pairs = (pair for each in self.options.settings for pair in _SETTING.findall(each))
        settings = (Parameter(name, value, FieldRef(Document({}))) for name, value in pairs)
        return replace(self, layers=(*self.layers, *settings), flags=())

    def _with_variables_named(self, error: BuildError) -> BuildError:
        """A chart takes a Flux variable for text, and its own message does not say so."""
        for value, holder in self.written_values().by_path.values():
            if isinstance(value, str) and (found := _VARIABLE.fullmatch(value)):
                text = (
                    f"this value is the Flux variable {shown(found[1])}, which nothing has "
                    "substituted, so Helm got it as text. Plan the folder with the Flux "
                    "Kustomization that deploys the chart, or give the value with --set."
                )
                hint = located(*place_of(holder.document, holder.path), text)
                return BuildError(*error.args, hint)
        return error


class BareSource(ReleaseSource):
    takes_values = True

    @property
    def may_lack_values(self) -> bool:
        return not (self.release.layers or self.release.options.settings)

    @property
    def home(self) -> str:
        return self.release.folder()


def bare_release(folder: str, options: RenderOptions, found_as: str | None = None) -> BareRelease:
    checkout = options.checkout
    own = [file for chart, file in options.chart_values if chart == folder]
    files = [path for path in (*own, *options.values) if not path.endswith(POLICY_SUFFIX)]
    named = next((path for path in reversed(options.values) if path not in files), None)
    target = files[-1] if files else in_chart(folder, "values.yaml")
    usual = (named,) if named else policy_files_beside(target)
    there = [path for path in usual if checkout.holds(path) and checkout.is_file(path)][:1]
    files += (path for path in there if named or _goes_with(path, target, checkout))
    return BareRelease(
        chart=folder,
        name=options.release or (_name_after(folder) if own else "release-name"),
        namespace=options.namespace,
        layers=tuple(map(ValuesFile, files)),
        flags=tuple(f"--set={setting}" for setting in options.settings),
        capabilities=Capabilities(options.kube_version, options.api_versions),
        declared_by=Document({}, in_chart(folder, "Chart.yaml")),
        options=options,
        target=target,
        named_policy_file=named,
        other_files=usual,
        found_as=found_as,
    )


def _name_after(folder: str) -> str:
    """Charts that are deployed side by side need releases of different names."""
    steps = re.sub(r"[^a-z0-9/]+", "-", os.path.abspath(folder).lower()).split("/")
    own = (step[:53].strip("-") for step in reversed(steps) if step not in _FOLDERS_OF_CHARTS)
    return next(filter(None, own), "release-name")


def policy_files_beside(target: str) -> tuple[str, str]:
    """Return the two names that a file of derived values for `target` may have.

    For prod.yaml these are prod.podsize.yaml, and values.podsize.yaml if no other values have that.
    """
    first = os.path.join(os.path.dirname(target), f"values{POLICY_SUFFIX}")
    return os.path.splitext(target)[0] + POLICY_SUFFIX, first


def layer_note(target: str) -> str:
    """Return the line by which a file of derived values tells which values it was made for."""
    return f"{_LAYER_NOTE}{os.path.basename(target)}.\n"


def _goes_with(policy_file: str, target: str, checkout: Checkout) -> bool:
    try:
        text = checkout.read(policy_file).text
    except PodsizeError:  # Rendering reports it.
        return True
    return layer_note(target).rstrip() in text or _LAYER_NOTE not in text
