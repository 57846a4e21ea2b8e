"""A helmfile starts no program of its repository without `--allow-commands`."""

from pathlib import Path

import pytest

from support.argo import counts, findings, reasons, web_chart, web_file, write
from support.builders import message, program

WEB = "name: web, chart: ./charts/web"
RELEASES = f"releases: [{{{WEB}}}]\n"
HOOKS = "hooks: [{events: [prepare, cleanup], command: RUN}]"
BELOW = f"{HOOKS}\nreleases: [{{name: web, chart: ../charts/web, {HOOKS}}}]\n"


@pytest.fixture
def repository(cli, monkeypatch, tmp_path):
    """Writes files in which RUN is a script that notes each run, and returns a counter of those."""
    program("helmfile")
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / f".{name}"))
    web_chart()
    log, script = Path("ran.log").absolute(), Path("run.sh").absolute()
    write("run.sh", f'#!/bin/sh\necho ran >> "{log}"\nexit "${{1:-0}}"\n')
    script.chmod(0o755)
    log.touch()

    def lay_out(files):
        for name, text in files.items():
            write(name, text.replace("RUN", str(script)).replace("HERE", str(script.parent)))
        return lambda: len(log.read_text().splitlines())

    return lay_out


def plan_of(cli, *flags):
    return cli("plan", ".", "--helmfile", "-o", "json", *flags).json


HOOKED = {
    "global": {"helmfile.yaml": f"{HOOKS}\n{RELEASES}"},
    "saved on Windows": {"helmfile.yaml": f"{HOOKS}\n---\n{RELEASES}".replace("\n", "\r\n")},
    "release": {"helmfile.yaml": f"releases: [{{{WEB}, {HOOKS}}}]"},
    "anchor": {"helmfile.yaml": f"templates: {{a: &a {{{HOOKS}}}}}\nreleases: [{{<<: *a, {WEB}}}]"},
    "inherited": {
        "helmfile.yaml": f"templates: {{a: {{{HOOKS}}}}}\n"
        f"releases: [{{{WEB}, inherit: [{{template: a}}]}}]"
    },
    "base": {"helmfile.yaml": f"bases: [b/base.yaml]\n---\n{RELEASES}", "b/base.yaml": HOOKS},
    "nested": {"helmfile.yaml": "helmfiles: [apps/*.yaml]", "apps/a.yaml": BELOW},
    "nested folder": {
        "helmfile.yaml": "helmfiles: [apps]",
        "apps/a.yaml.gotmpl": BELOW,
        "apps/b.yaml.gotmpl": f"{HOOKS}\nreleases: []\n",
    },
    "made by a template": {
        "helmfile.yaml.gotmpl": HOOKS.replace("hooks", '{{ print "ho" "oks" }}') + f"\n{RELEASES}"
    },
    "in a file that a template names": {
        "helmfile.yaml.gotmpl": 'helmfiles: [{{ printf "%s/%s" "apps" "a.yaml.gotmpl" }}]',
        "apps/a.yaml.gotmpl": BELOW,
    },
    "read by a template": {
        "helmfile.yaml.gotmpl": f'{{{{ readFile "more.txt" }}}}\n{RELEASES}',
        "more.txt": HOOKS,
    },
}


@pytest.mark.parametrize("files", HOOKED.values(), ids=HOOKED)
def test_hooks_run_only_when_allowed(cli, repository, files):
    runs = repository(files)
    plan = plan_of(cli)
    assert (counts(plan), reasons(plan), runs()) == ({"default/web": 1}, [], 0)
    assert "hooks were not run" in message(plan, "source-assumed")
    assert plan["workloads"][0]["file"] in files
    plan = plan_of(cli, "--allow-commands")
    assert (counts(plan), findings(plan, "source-assumed")) == ({"default/web": 1}, [])
    assert runs() > 0


def test_taking_hooks_out_changes_no_value(cli, repository):
    values = 'values: [{replicas: 3, hooks: own}, "{{`{{ .Release.Name }}`}}.yaml"]'
    text = f"{HOOKS}\nreleases: [{{name: 1.10, chart: ./charts/web, {values}}}]\n"
    repository({"helmfile.yaml.gotmpl": text, "1.10.yaml": "resources: {requests: {cpu: 2}}"})
    write("charts/web/templates/own.yaml", "{{ $_ := required `lost` .Values.hooks }}")
    write(
        "charts/web/templates/name.yaml", '{{ if ne .Release.Name "1.10" }}{{ fail "" }}{{ end }}'
    )
    web_file("charts/web/templates/web.yaml", "web", "{{ .Values.replicas }}")
    plan = plan_of(cli)
    assert (list(counts(plan).values()), reasons(plan)) == ([3], [])


def test_a_failing_global_hook_is_skipped_or_tried_once(cli, repository):
    entries = (f"- {{name: web{n}, namespace: shop{n}, chart: charts/web}}\n" for n in range(6))
    hooks = "hooks: [{events: [prepare], command: RUN, args: ['1']}]\n"
    runs = repository({"helmfile.yaml": f"{hooks}releases:\n{''.join(entries)}"})
    assert (len(counts(plan_of(cli))), runs()) == (6, 0)
    plan = plan_of(cli, "--allow-commands")
    assert (counts(plan), len(reasons(plan)), runs()) == ({}, 6, 1)
    assert len(findings(plan, "not-counted")) == 1


def test_a_failing_release_does_not_repeat_the_global_hook(cli, repository):
    failing = "{name: bad, chart: ./charts/web, hooks: [{events: [prepare], command: 'false'}]}"
    hooks = "hooks: [{events: [prepare], command: RUN}]"
    runs = repository({"helmfile.yaml": f"{hooks}\nreleases: [{{{WEB}}}, {failing}]\n"})
    plan = plan_of(cli, "--allow-commands")
    assert (counts(plan), list(dict(reasons(plan))), runs()) == ({"default/web": 1}, ["bad"], 1)


NEEDS_A_COMMAND = {
    "exec": {"helmfile.yaml.gotmpl": f'# {{{{ exec "RUN" list }}}}\n{RELEASES}'},
    "envExec": {"helmfile.yaml.gotmpl": f'# {{{{ envExec dict "RUN" list }}}}\n{RELEASES}'},
    "exec in values": {
        "helmfile.yaml": f"releases: [{{{WEB}, values: [v.gotmpl]}}]",
        "v.gotmpl": 'a: "{{ exec "RUN" list }}"',
    },
    "exec in a file that is read": {
        "helmfile.yaml.gotmpl": f'# {{{{ tpl (readFile "x.tpl") . }}}}\n{RELEASES}',
        "x.tpl": '{{ exec "RUN" list }}',
    },
    "lookup": {"helmfile.yaml": f"releases: [{{{WEB}, values: [{{a: 'ref+exec://RUN'}}]}}]"},
    "post-renderer": {"helmfile.yaml": f"releases: [{{{WEB}, postRenderer: RUN}}]"},
    "default post-renderer": {"helmfile.yaml": f"helmDefaults: {{postRenderer: RUN}}\n{RELEASES}"},
    "argument": {"helmfile.yaml": f"helmDefaults: {{args: [--post-renderer=RUN]}}\n{RELEASES}"},
    "values from a hook": {"helmfile.yaml": f"releases: [{{{WEB}, {HOOKS}, values: [made.yaml]}}]"},
    "absolute path": {
        "helmfile.yaml": f"bases: [HERE/.base.yaml]\n---\n{RELEASES}",
        ".base.yaml": HOOKS,
    },
    "included twice": {
        "helmfile.yaml": "helmfiles:\n- {path: a.gotmpl, values: [{name: a}]}\n"
        "- {path: a.gotmpl, values: [{name: b}]}\n",
        "a.gotmpl": f"{HOOKS}\nreleases: [{{name: {{{{ .Values.name }}}}, chart: ./charts/web}}]",
    },
}


@pytest.mark.parametrize("files", NEEDS_A_COMMAND.values(), ids=NEEDS_A_COMMAND)
def test_what_needs_a_command_is_not_counted(cli, repository, files):
    runs = repository(files)
    result = cli("plan", ".", "--helmfile", "-o", "json")
    plan = result.json
    assert (counts(plan), runs(), result.status) == ({}, 0, 2)
    assert "add --allow-commands" in message(plan, "not-counted")


def test_it_cannot_choose_helm_or_kustomize(cli, repository):
    patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 7}}"
    text = f"releases: [{{{WEB}, strategicMergePatches: [{patch}]}}]\n"
    runs = repository({"helmfile.yaml": f"helmBinary: RUN\nkustomizeBinary: RUN\n---\n{text}"})
    assert (counts(plan_of(cli)), runs()) == ({"default/web": 7}, 0)


VALUES = f"releases: [{{{WEB}, values: [v.gotmpl]}}]"
READS_A_FILE = {
    "readFile": {"helmfile.yaml": VALUES, "v.gotmpl": 'replicas: {{ readFile "FILE" }}'},
    "piped": {"helmfile.yaml": VALUES, "v.gotmpl": "replicas: {{ `FILE` | readFile }}"},
    "in the helmfile": {
        "helmfile.yaml.gotmpl": VALUES.replace("v.gotmpl", 'replicas: {{ readFile "FILE" }}')
    },
    "for an environment": {
        "helmfile.yaml": f"environments: {{default: {{values: [e.gotmpl]}}}}\n---\n{VALUES}",
        "e.gotmpl": 'count: {{ readFile "FILE" }}',
        "v.gotmpl": "replicas: {{ .Values.count }}",
    },
    "set": {"helmfile.yaml": f"releases: [{{{WEB}, set: [{{name: replicas, file: FILE}}]}}]"},
    "lookup": {"helmfile.yaml": VALUES, "v.gotmpl": "replicas: ref+file://FILE"},
}


@pytest.mark.parametrize("files", READS_A_FILE.values(), ids=READS_A_FILE)
def test_a_file_outside_the_checkout_is_read_only_when_allowed(
    cli, repository, tmp_path_factory, files
):
    outside = tmp_path_factory.mktemp("outside")
    (outside / "count").write_text("7")
    Path(".git").mkdir()
    repository({name: text.replace("FILE", f"{outside}/count") for name, text in files.items()})
    plan = plan_of(cli)
    assert (counts(plan), "--allow-path" in message(plan, "not-counted")) == ({}, True)
    assert counts(plan_of(cli, "--allow-path", outside)) == {"default/web": 7}
