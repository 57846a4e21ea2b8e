"""A mistake in an object that deploys others is named. It is no crash, and hides no release."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

from podsize import PodsizeError
from podsize._model.objects.document import place_of
from podsize._sources.helm.charts.contents import unpacked
from podsize._sources.provenance import FieldRef
from podsize._system.files import read_documents
from podsize._yaml.source import TextFile

from support.builders import manifest, write_yaml
from support.wrong_types import SAMPLES, repository, try_each_field


@pytest.fixture(autouse=True)
def no_programs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_wrong_type_in_any_field_is_no_crash(cli, tmp_path, name):
    try_each_field(cli, tmp_path, name, [-1.5, [{"x": 1}]])


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("Application", "kind: Application", "kind: APPLICATION", "Did you mean Application of"),
        ("ApplicationSet", "kind: ApplicationSet", "kind: Applicationset", "mean ApplicationSet"),
        ("HelmRelease", "toolkit.fluxcd", "tookit.fluxcd", "of helm.toolkit.fluxcd.io?"),
        ("HelmRelease", "web, namespace: shop", "web, namespace: 2024", "metadata.namespace"),
        ("Kustomization", "{name: web,", "{name: 7,", "metadata.name"),
        ("Kustomization", "GitRepository", "GitRepo", "spec.sourceRef.kind"),
        ("Application of overlays", "{name: far,", "{name: [far],", "spec.destination.name"),
    ],
)
def test_a_mistake_is_named(cli, tmp_path, name, old, new, cause):
    file, command = repository(tmp_path, name)
    file.write_text(SAMPLES[name].replace(old, new))
    plan = cli(*command, "-o", "json").json
    assert plan["uncounted"]
    assert cause in plan["findings"][0]["message"]


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("kustomize.config.k8s.io/v1beta1", "Kustomization"),
        ("app.k8s.io/v1beta1", "Application"),
        ("core.oam.dev/v1beta1", "Application"),
        ("example.com/v1", "HelmReleases"),
    ],
)
def test_other_projects_kinds_are_no_mistake(cli, tmp_path, api_version, kind):
    write_yaml(tmp_path / "a.yaml", manifest(api_version, kind, "a", {}))
    assert cli("plan", "a.yaml").status == 0


def test_a_path_that_the_locale_cannot_spell_is_named(tmp_path):
    file, command = repository(tmp_path, "Application of overlays")
    file.write_text(file.read_text().replace("path: plain", "path: größe"), encoding="utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "podsize", *command],
        cwd=tmp_path,
        env=ascii_only,
        capture_output=True,
    )
    assert b"internal error" not in done.stderr
    assert b"PYTHONUTF8=1" in done.stderr or sys.platform != "linux"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r\r\n"])
def test_the_line_of_a_value_inside_a_string(ending):
    text = "apiVersion: v1\nkind: ConfigMap\nv: |\n  a: 1\n\n  b: 2\n".replace("\n", ending)
    (inner,) = FieldRef(read_documents(TextFile("f", text))[0], ("v",)).embedded()
    assert place_of(inner, ("b",)) == ("f", 6)


def test_an_archive_past_the_limit_is_not_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("podsize._sources.helm.charts.contents._LARGEST_CHART", 2**20)
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for name in "abc":
            member = tarfile.TarInfo(f"web/{name}")
            member.size = 2**19
            archive.addfile(member, io.BytesIO(bytes(member.size)))
    with pytest.raises(PodsizeError, match="limit of 1 MiB"), unpacked(str(tmp_path / "a.tgz")):
        pass
