"""Files are read as kubectl reads them."""

import json

import pytest

import podsize
from podsize import PodsizeError

from support.builders import codes, deployment, sizes, write_yaml

HEAD = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n"
KEYS_WITH_COLONS = {"medium:": None, "b": "c:", "d": ["e:"], "f": None, "g": "h:,"}
POD = """\
apiVersion: v1
kind: Pod
metadata:
  name: p
spec:
  containers:
    - name: app
      resources:
        requests:
          cpu: {}
"""


@pytest.fixture
def load(tmp_path):
    def read(content, name="in.yaml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return podsize.load(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (
            "[010, 0o17, 0x1F, -0b11, 1_000, 09, 1e3, .5, 1.]",
            [8, 15, 31, -3, 1000, 9, 1000, 0.5, 1],
        ),
        (
            "[1:30, 2001-01-01, 1e, _1, 1e999, =, oN]",
            ["1:30", "2001-01-01", "1e", "_1", "1e999", "=", "oN"],
        ),
        ("[y, OFF, ~, Null, 'yes']", [True, False, None, None, "yes"]),
        ("[!!str 1, !!int '1', !foo 1, !!binary aGk=]", ["1", 1, "1", "hi"]),
        ("{on: 1, 2: 2, 1e3: 3}", {"true": 1, "2": 2, "1000": 3}),
        ("{a: 1, <<: {a: 2, b: 2}, b: 3}", {"a": 2, "b": 3}),
        ("{<<: [{a: 1}, {a: 2, b: 2}]}", {"a": 1, "b": 2}),
        ("{'<<': {a: 1}}", {"<<": {"a": 1}}),
        ("[&x {a: 1}, *x]", [{"a": 1}, {"a": 1}]),
        ("\t1", 1),
        ("{medium:, b: c:, d: [e:], 'f':, g: 'h:,'}", KEYS_WITH_COLONS),
        (
            r"""["it\'s", "\\'", 'a\', "\\/", '\/', '?']""",
            ["it's", "\\'", "a\\", r"\/", r"\/", "?"],
        ),
        ("a, b?", "a, b?"),
        ("|\n  no final newline", "no final newline\n"),
    ],
)
def test_values(load, text, value):
    (document,) = load(f"{HEAD}v: {text}")
    assert document.data["v"] == value
    assert not podsize.plan([document]).findings


@pytest.mark.parametrize(
    ("text", "cpu"),
    [("0.5", "500m"), ("010", "8"), ("'010'", "10"), ("", "0"), ("' 100m'", "100m")],
)
def test_quantities(load, text, cpu):
    assert sizes(podsize.plan(load(POD.format(text))).to_dict())[0] == {"cpu": cpu}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_encodings_and_line_ends_keep_values_and_lines(load, encoding, ending):
    text = ("# naïve 🙂\n--- # first\n" + POD.format("1GB")).replace("\n", ending)
    documents = load((("\ufeff" if encoding == "utf-16-be" else "") + text).encode(encoding))
    (finding,) = podsize.plan(documents).findings
    assert (documents[0].line, finding.line, finding.code) == (3, 12, "invalid-quantity")


def test_an_escaped_slash_is_read_in_json_and_in_a_policy(load, tmp_path):
    assert load(r'{"apiVersion": "apps\/v1", "kind": "A"}')[0].data["apiVersion"] == "apps/v1"
    (tmp_path / "policy.yaml").write_text('apiVersion: "podsize.dev\\/v1"\nkind: Policy\n')
    assert podsize.Policy.from_file(tmp_path / "policy.yaml")


def test_bytes_that_are_not_utf8_are_replaced(load):
    assert load(HEAD.encode() + b"v: caf\xe9\n")[0].data["v"] == "caf\ufffd"


def test_json_in_a_row_between_separators_and_in_lists(load):
    a, b = (json.dumps(deployment(name=name), indent="\t") for name in "ab")
    listed = f'{{"apiVersion": "v1", "kind": "List", "items": [\n{a},\n{b}]}}'
    for text in (a + b, f"{a}\n---\n{b}", listed):
        documents = load(text)
        assert [document.data["metadata"]["name"] for document in documents] == ["a", "b"]
        assert documents[1].line == text[: text.rindex(b)].count("\n") + 1


def test_items_of_a_typed_list_take_its_kind(load):
    (pod,) = load("apiVersion: v1\nkind: PodList\nitems:\n- metadata: {name: a}\n")
    assert (pod.data["kind"], pod.line) == ("Pod", 4)


def test_half_a_surrogate_pair_in_json(load):
    text = '{"apiVersion": "v1", "kind": "X", "v": ["\\ud800", "\\ud83d\\ude42", "\\\\ud800"]}'
    assert load(text)[0].data["v"] == ["\ufffd", "🙂", "\\ud800"]


@pytest.mark.parametrize(
    ("text", "code", "line"),
    [
        (POD.format("1\n          cpu: 2"), "duplicate-key", 11),
        ('{"apiVersion": "v1",\n"kind": "X",\n"kind": "Y"}', "duplicate-key", 3),
        (f"{HEAD}...\n{HEAD}", "lost-document", 4),
        (f"{HEAD}---\n{HEAD}", "duplicate-object", 5),
    ],
)
def test_what_kubectl_drops_silently_is_a_warning(load, text, code, line):
    (finding,) = podsize.plan(load(text)).findings
    assert (finding.code, finding.severity, finding.line) == (code, "warning", line)


def test_the_last_duplicate_wins_and_generated_names_never_collide():
    first, last = deployment(spec={"replicas": 1}), deployment(spec={"replicas": 5})
    assert podsize.plan([first, last]).to_dict()["totals"]["declared"]["pods"] == 5
    first["metadata"] = last["metadata"] = {"generateName": "web-"}
    plan = podsize.plan([first, last]).to_dict()
    assert plan["totals"]["declared"]["pods"] == 6
    assert "duplicate-object" not in codes(plan)


def aliases(levels):
    lines = [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 10)}]" for i in range(1, levels)]
    return HEAD + "a0: &a0 x\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f"{HEAD}v:\n\ta: 1\n", ":5: invalid YAML: a tab"),
        (f"{HEAD}v: 'open\nw: 1\n", ":4: invalid YAML"),
        (f"```yaml\n{HEAD}```\n", ":1: this is a Markdown code fence"),
        (f"{HEAD}<<<<<<< HEAD\nv: 1\n", ":4: this is a merge conflict"),
        (f"v:\xa01\n{HEAD}", ":1: a no-break space"),
        (f"{HEAD}v:\n\xa0\xa0a: 1\n", ":5: no-break spaces are used as indentation"),
        ('// Note\n{\n"kind": "X"}', ":1: neither YAML nor JSON has // comments"),
        (f'{HEAD}v: "a\n  \\/data"\n', r":5: kubectl refuses \\/"),
        (f"{HEAD}v: [a,\n  http://b?c]\n", r":5: kubectl refuses a \? inside"),
        (f"{HEAD}v: {{a:, b: 1}}\nw: 'open\n", ":5: invalid YAML"),
        (f"{HEAD}v: .inf\n", ":4: .inf"),
        (f"{HEAD}v: a\x07\n", ":4: a control character"),
        (f"{HEAD}v: &a [*a]\n", r":4: \*a"),
        (f"v: &a 1\n{HEAD}---\n{HEAD}v: *a\n", r":9: \*a"),
        (f"{HEAD}--- x\n", ":4: only a comment"),
        (f"{HEAD}---\nname: x\n", ":5: .* no apiVersion and no kind"),
        (f"{HEAD}v:\n{{% for x in y %}}\n- x\n", ":5: .* template, or one like it"),
        (f"{HEAD}v: {{{{ .Values.x }}}}\n", ":4: .* unrendered Helm template"),
        (f"{{{{- if .Values.on }}}}\n{HEAD}{{{{- end }}}}\n", ":1: .* unrendered Helm template"),
        ('[{"apiVersion": "v1", "kind": "X"}]', ":1: a bare list"),
        ('{"apiVersion": "v1",\n"kind": "X"', ":2: invalid JSON"),
        (
            "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: List, items: []}",
            ":4: a List cannot",
        ),
        ("---\n# nothing\n", "no Kubernetes manifests"),
        (HEAD.encode("utf-16-le"), "UTF-16 without a BOM"),
        (f"{HEAD}v: " + "[" * 200 + "]" * 200, ":4: nesting .* 200"),
        (f"{HEAD}v: " + "[" * 100_000, ":4: nesting .* 200"),
        ('{"v": ' + "[" * 200 + "]" * 200 + "}", "nesting .* 200"),
        ('{"v": ' + "[" * 100_000, "nesting .* 200"),
        (f"{HEAD}a: &a {'[' * 150}{']' * 150}\nb: {'[' * 60}*a{']' * 60}", ":5: nesting"),
        (aliases(12), "100 times the document's size"),
        (aliases(6), "100 times the document's size"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_unreadable_input_names_line_and_cause(load, text, complaint):
    with pytest.raises(PodsizeError, match=complaint):
        load(text)


def test_input_at_the_limits_is_read(load):
    assert load(f"{HEAD}v: " + "[" * 199 + "]" * 199)
    assert load(aliases(4))


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "big.yaml", "wb") as file:
        file.truncate(512 * 2**20 + 1)
    with pytest.raises(PodsizeError, match="512 MiB"):
        podsize.load(tmp_path / "big.yaml")


def test_one_run_reports_every_unreadable_document(cli, tmp_path):
    (tmp_path / "a.yaml").write_text(f"{HEAD}v: ]\n---\n{HEAD}v: *x\n")
    result = cli("plan", "a.yaml", "missing.yaml")
    assert result.status == 2
    assert [line.split(" ")[1] for line in result.err.splitlines()] == [
        "a.yaml:4:",
        "a.yaml:9:",
        "missing.yaml:",
    ]


def test_a_folder_skips_and_counts_other_files(cli, tmp_path):
    write_yaml(tmp_path / "k8s/deep/web.yml", deployment())
    write_yaml(tmp_path / "k8s/.hidden/web.yaml", deployment(name="hidden"))
    (tmp_path / "k8s/README.md").write_text("# Notes")
    (tmp_path / "k8s/values.yaml").write_text("replicas: 2")
    (tmp_path / "k8s/tsconfig.json").write_text('{"a": 1 /* [ */')
    (tmp_path / "k8s/podsize.yaml").write_text("apiVersion: podsize.dev/v1\nkind: Policy")
    (tmp_path / "k8s/loop").symlink_to(tmp_path / "k8s")
    assert "1 pod: 1 warning. Skipped 4 other files.\n" in cli("plan", "k8s", "--all").out
    (tmp_path / "k8s/broken.yaml").write_text(f"{HEAD}v: ]")
    assert cli("plan", "k8s").status == 2
