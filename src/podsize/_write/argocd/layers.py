"""The layers of an Application's values."""

import os
import re
from collections.abc import Iterator
from itertools import chain, count
from typing import Any

from msgspec.structs import replace

from podsize._model.objects.document import dig
from podsize._model.objects.edits import Edit
from podsize._model.values.environment_names import words_of
from podsize._model.values.keys import Path
from podsize._sources.argocd.charts import ApplicationRelease
from podsize._sources.helm.release import DeclaredRelease
from podsize._sources.helm.values.layers import POLICY_SUFFIX, InlineValues, Layer, ValuesFile
from podsize._system.checkout import is_within
from podsize._write.candidates import Rank, feeds_of
from podsize._write.edits.location import Location, new_file, values_file
from podsize._write.edits.own_files import own_file_edits
from podsize._write.helm.deployer import DeployerLayers, is_other_values_file, list_places
from podsize._write.kustomize.patches import new_patches, resources_of
from podsize._write.wanted import Candidate


class ApplicationLayers(DeployerLayers):
    _release: ApplicationRelease

    @staticmethod
    def takes(release: DeclaredRelease) -> bool:
        return isinstance(release, ApplicationRelease)

    @property
    def way_out(self) -> str:
        file = f"values-{self._name}.yaml"
        return f"Add a file that only it reads, such as {file}, last in its valueFiles."

    def ranked(self) -> Iterator[tuple[Layer, Rank]]:
        """All values files but the last are usually common to several releases."""
        release, last = self._release, self._own_files()[-1:]
        layers = [layer for layer, _ in super().ranked()]
        if defaults := release.own_file("values.yaml"):
            layers.insert(0, ValuesFile(defaults))
        for layer in layers:
            is_earlier = isinstance(layer, ValuesFile) and [layer] != last
            yield layer, Rank.LAST_RESORT if is_earlier else Rank.HOLDS
        if not any(isinstance(each, InlineValues) and each.text is None for each in layers):
            yield InlineValues(release.settings.at("helm", "valuesObject")), Rank.NEW

    def passes_over(self, file: str) -> bool:
        return is_other_values_file(file, self._release)

    def with_value(self, route: Path, value: Any) -> Iterator[Candidate]:
        helm, application = self._release.settings.at("helm"), self._release.declared_by
        # A new valuesObject would switch the text of `values` off.
        if value is None or (helm.at("values").value and not helm.at("valuesObject").value):
            return
        if helm.document is application:
            yield from new_patches(application, Edit((*helm.path, "valuesObject", *route), value))
        for override in self._override_file():
            yield Candidate({override.at(("helm", "valuesObject", *route)): value})

    def with_policy_file(
        self, header: str, text: str, environment: str | None
    ) -> Iterator[Candidate]:
        """The file goes beside the last of the Application's, or else into its chart's folder."""
        listed, application = (
            self._release.settings.at("helm", "valueFiles"),
            self._release.declared_by,
        )
        files = [each.path for each in self._release.layers if isinstance(each, ValuesFile)]
        start, last = os.path.split(str((listed.value or [""])[-1]))
        if files and os.path.basename(files[-1]) == last:
            folder = os.path.dirname(files[-1]) or "."
        else:
            start, folder = "", self._release.folder()
        if not folder:
            return
        names = self._file_names(environment)
        name = next(n for n in names if self._claim(os.path.join(folder, n), environment))
        entry, path = os.path.join(start, name), os.path.join(folder, name)
        edits = own_file_edits(path, None, header + text)
        entries, overlay = [*(listed.value or ()), entry], resources_of(application)
        # Others would get the entry from a base or an ApplicationSet, and might agree only today.
        for place in list_places(listed):
            if not overlay or is_within(place.file, os.path.dirname(overlay.file)):
                yield Candidate(listed=[(place, entry)], edits=edits)
        if listed.document is application:
            patches = new_patches(application, Edit(listed.path, entries))
            yield from (replace(each, edits=[*each.edits, *edits]) for each in patches)
        for override in self._override_file():
            yield Candidate({override.at(("helm", "valueFiles")): entries}, edits=edits)

    def _file_names(self, environment: str | None) -> Iterator[str]:
        """The first repeats no word: web-prod in prod-eu gives web-prod-eu.podsize.yaml."""
        words = re.findall(r"[\w.]+", environment or "")
        new = [word for word in words if word.lower() not in words_of(self._name)]
        name = re.sub(r"[^\w.-]+", "-", self._name)
        numbered = ([*new, str(number)] for number in count(2))
        return ("-".join((name, *each)) + POLICY_SUFFIX for each in chain((new, words), numbered))

    def _claim(self, path: str, environment: str | None) -> bool:
        """Take the path for this release, unless a file or another release of the write has it."""
        release, key = self._release, (POLICY_SUFFIX, self._checkout.real(path))
        namespace = dig(release.declared_by.data, ("metadata", "namespace"))
        own = environment, namespace, self._name, release.settings.path
        is_new = not self._checkout.is_file(path)
        return is_new and release.options.memory.shared.once(key, lambda: own) == own

    def _override_file(self) -> Iterator[Location]:
        """Argo CD lays this file over the source of one of an ApplicationSet's Applications."""
        helm, chart = self._release.settings.at("helm"), self._release.chart
        if any(each.is_template for each, _ in feeds_of(helm)) and isinstance(chart, str):
            path = os.path.join(chart, f".argocd-source-{self._name}.yaml")
            if not self._checkout.is_file(path):
                yield new_file(path)
            elif there := values_file(path, self._checkout):
                yield there
