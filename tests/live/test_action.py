"""The action's scripts, run as GitHub's runner does, against a stand-in for GitHub's API."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from support import flux
from support.builders import ROOT, container, deployment, manifest, policy_data, program, write_yaml

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]
GOOD = deployment(container("app", {"cpu": 1}))
BIGGER = deployment(container("app", {"cpu": 2}))
BAD = deployment(container("app", {"cpu": 2}, {"cpu": 1}))
BOT, PERSON = {"type": "Bot"}, {"type": "User"}


class Files(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


class Comments(Files):
    def do_GET(self):
        url = urlsplit(self.path)
        assert url.path == "/repos/org/app/issues/7/comments"
        size, page = (int(dict(parse_qsl(url.query))[key]) for key in ("per_page", "page"))
        self.reply(200, self.server.comments[size * (page - 1) : size * page])

    def do_POST(self):
        comments = self.server.comments
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.refusal:
            return self.reply(self.server.refusal, {"message": "Refused"})
        if self.command == "POST":
            comments.append({"id": len(comments), "user": BOT, **sent})
        else:
            comments[int(self.path.removeprefix("/repos/org/app/issues/comments/"))] |= sent
        return self.reply(200, {})

    do_PATCH = do_POST

    def reply(self, status, body):
        self.send_response(status if self.headers["Authorization"] == "Bearer token" else 401)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


def git(folder, *args):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *who, *args], cwd=folder, text=True).strip()


def commit(folder, path, *objects):
    write_yaml(folder / path, *objects)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "State")
    return git(folder, "rev-parse", "HEAD")


class Job:
    def __init__(self, folder, api):
        self.temp, self.checkout, self.api = folder / "temp", folder / "app", api
        self.context = {"github.token": "token", "github.event.pull_request.number": "7"}
        self.context["steps.python.outputs.python-path"] = sys.executable
        self.temp.mkdir()
        (self.temp / "podsize").symlink_to(sys.prefix)
        git(folder, "init", "--quiet", "--initial-branch=main", "app")

    def run(self, **inputs):
        """Every script but the installation. Return the status of the one that runs podsize."""
        defaults = {name: each["default"] for name, each in ACTION["inputs"].items()}
        given = defaults | {"base": "HEAD"} | inputs
        self.context |= {f"inputs.{name}": value for name, value in given.items()}
        self.log, self.context["steps.charts.outputs.key"] = "", ""
        (self.temp / "summary").write_text("")
        statuses = {step.get("id"): self._step(step) for step in STEPS[2:] if "run" in step}
        self.summary, status = (self.temp / "summary").read_text(), statuses.pop("run")
        assert not any(statuses.values()), self.log
        return status

    def _step(self, step):
        (output := self.temp / "output").write_text("")
        variables = {
            name: re.sub(r"\$\{\{ (.*?) }}", lambda found: self.context.get(found[1], ""), text)
            for name, text in step["env"].items()
        }
        variables |= {
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": self.api.url,
            "GITHUB_REPOSITORY": "org/app",
            "GITHUB_EVENT_NAME": self.context.get("github.event_name", "pull_request"),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            "XDG_CACHE_HOME": str(self.temp / "home"),
            "no_proxy": "127.0.0.1",
        }
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self.checkout,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        self.log += done.stdout + done.stderr
        for name, value in re.findall("(.*?)=(.*)", output.read_text()):
            self.context[f"steps.{step['id']}.outputs.{name}"] = value
        return done.returncode


@pytest.fixture
def job(tmp_path):
    with serving(Comments) as api:
        api.comments, api.refusal = [], None
        job = Job(tmp_path, api)
        commit(job.checkout, "my k8s/web.yaml", GOOD)
        yield job


def test_no_expression_is_part_of_a_script():
    assert not [step["name"] for step in STEPS if "${{" in step.get("run", "")]


@pytest.mark.parametrize(("base", "summary"), [("HEAD", "new: 1 error"), ("", "will refuse")])
def test_it_annotates_and_writes_the_summary(job, base, summary):
    write_yaml(job.checkout / "my k8s/web.yaml", BAD)
    assert job.run(paths="my k8s\n", args="--namespace=shop", base=base) == 1
    assert job.log.startswith("::error file=my k8s/web.yaml,line=")
    assert summary in job.summary


def test_it_updates_one_comment_for_each_subject(job):
    others = [(PERSON, "### podsize: a copy"), (BOT, "### podsize recommend: x"), (None, "x")] * 50
    earlier = [*others, (BOT, "### podsize: from an earlier release")]
    comments = job.api.comments
    comments += ({"id": i, "user": user, "body": body} for i, (user, body) in enumerate(earlier))
    write_yaml(job.checkout / "my k8s/web.yaml", BIGGER)
    assert job.run() == job.run(paths="my k8s") == 0
    write_yaml(job.checkout / "my k8s/web.yaml", BAD)
    assert job.run() == 1
    *untouched, first, second = (each["body"] for each in comments)
    assert untouched == [body for _, body in others]
    assert (first.startswith(job.summary), "1 → 2" in second) == (True, True)


@pytest.mark.parametrize("has_uncounted", [False, True])
def test_no_change_starts_no_comment_and_replaces_an_earlier_one(job, has_uncounted):
    if has_uncounted:
        commit(job.checkout, "my k8s/db.yaml", flux.release())
    assert (job.run(), job.api.comments) == (0, [])
    for each in (BIGGER, GOOD):
        write_yaml(job.checkout / "my k8s/web.yaml", each)
        assert job.run() == 0
    [comment] = job.api.comments
    assert comment["body"].startswith(job.summary)
    assert ("no longer holds" in comment["body"], "1 → 2" in comment["body"]) == (True, False)


def test_a_change_that_was_not_counted_gets_a_comment(job):
    commit(job.checkout, "my k8s/db.yaml", flux.release(values={"replicas": 1}))
    write_yaml(job.checkout / "my k8s/db.yaml", flux.release(values={"replicas": 2}))
    assert job.run() == 0
    assert "replicas 1 → 2" in job.api.comments[0]["body"]


@pytest.mark.parametrize(("refusal", "level"), [(403, "notice"), (500, "warning")])
def test_a_comment_that_is_refused_as_on_a_fork_fails_nothing(job, refusal, level):
    job.api.refusal = refusal
    write_yaml(job.checkout / "my k8s/web.yaml", BIGGER)
    assert job.run() == 0
    assert f"::{level} title=podsize::No comment was left" in job.log
    assert ("1 workload changed" in job.summary, job.api.comments) == (True, [])


def test_a_run_that_fails_leaves_no_outdated_report(job):
    assert (job.run(), job.run(base="$(touch ran)")) == (0, 128)
    assert "could not run" in job.api.comments[0]["body"]
    (job.checkout / "broken.yaml").write_text("apiVersion: v1\nkind: [")
    assert job.run() == 2
    assert "Not everything was checked" in job.api.comments[0]["body"]
    assert not (job.checkout / "ran").exists()


def test_environments_are_chosen_and_their_names_stay_text(job):
    name = "$(touch ran) `touch ran`"
    commit(job.checkout, "other/web.yaml", BAD)
    named = [{"name": name, "paths": ["my k8s"]}, {"name": "other", "paths": ["other"]}]
    write_yaml(job.checkout / "podsize.yaml", policy_data(environments=named))
    assert [job.run(environments=each, base="") for each in (name, f"{name}\noth*\n")] == [0, 1]
    assert job.run(paths=name, args=name, base="") == 2
    assert not (job.checkout / "ran").exists()


def test_a_checkout_that_lacks_the_pull_request_does_not_pass(job):
    base, pull = git(job.checkout, "rev-parse", "HEAD"), "github.event.pull_request"
    head = commit(job.checkout, "my k8s/web.yaml", BAD)
    job.context |= {f"{pull}.base.sha": base, f"{pull}.head.sha": head}
    job.context["github.event_name"] = "pull_request_target"
    assert job.run(base=base) == 1
    git(job.checkout, "switch", "--quiet", "--detach", base)
    assert (job.run(base=base), "lacks this pull request" in job.log) == (2, True)


def test_a_shallow_merge_is_compared_with_what_it_was_merged_into(job, tmp_path):
    origin, base = job.checkout, git(job.checkout, "rev-parse", "HEAD")
    git(origin, "switch", "--quiet", "--create", "pull")
    head = commit(origin, "api.yaml", deployment(container("app", {"cpu": 1}), name="api"))
    git(origin, "switch", "--quiet", "main")
    commit(origin, "my k8s/web.yaml", BAD)
    git(origin, "switch", "--quiet", "--create", "merge")
    git(origin, "merge", "--quiet", "--no-edit", "pull")
    git(tmp_path, "clone", "--quiet", "--depth=1", origin.as_uri(), "shallow")
    job.checkout, pull = tmp_path / "shallow", "github.event.pull_request"
    job.context |= {f"{pull}.base.sha": base, f"{pull}.head.sha": head}
    for name in (base, "main", "origin/main"):
        assert job.run(base=name) == 0
        assert job.summary.startswith("### podsize: 1 workload changed\n")


def test_fetched_charts_are_named_by_their_content_and_serve_the_next_run(job, tmp_path):
    helm, charts = program("helm"), tmp_path / "charts"
    subprocess.run([helm, "package", ROOT / "examples/gitops/charts/web", "-d", charts], check=True)
    subprocess.run([helm, "repo", "index", charts], check=True)
    with serving(partial(Files, directory=charts)) as repository:
        source = {"repoURL": repository.url, "chart": "web", "targetRevision": "1.0.0"}
        spec = {"source": source, "destination": {"name": "in-cluster", "namespace": "shop"}}
        commit(job.checkout, "a.yaml", manifest("argoproj.io/v1alpha1", "Application", "a", spec))
        assert (job.run(base=""), "1 not counted" in job.summary) == (0, True)
        assert not job.context["steps.charts.outputs.key"]
        assert (job.run(base="", fetch="true"), "Deployment/a " in job.summary) == (0, True)
        key = job.context["steps.charts.outputs.key"]
        assert key.startswith(job.context["steps.subject.outputs.key"] + "-")
        shutil.rmtree(charts)
        assert (job.run(base="", fetch="true"), "Deployment/a " in job.summary) == (0, True)
        assert job.context["steps.charts.outputs.key"] == key


def test_fail_on_takes_a_value_on_each_line(job):
    commit(job.checkout, "my k8s/db.yaml", flux.release())
    assert job.run(**{"fail-on": "warning"}) == 0
    assert job.run(**{"fail-on": "warning\nnot-counted"}) == 1


def test_python_finds_its_library_outside_the_hosted_tool_cache(job):
    (job.temp / "podsize").unlink()
    (job.temp / "podsize/bin").mkdir(parents=True)
    for name in ("podsize", "python"):
        script = job.temp / "podsize/bin" / name
        script.write_text(f'#!/bin/sh\necho report\necho "{name} has $LD_LIBRARY_PATH" >&2\n')
        script.chmod(0o755)
    job.context["steps.python.outputs.python-path"] = "/runner/_tool/Python/x64/bin/python"
    assert job.run() == 0
    for name in ("podsize", "python"):
        assert f"{name} has /runner/_tool/Python/x64/lib" in job.log
