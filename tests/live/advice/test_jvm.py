"""A real JVM, under the heap that the advised memory limit gives it."""

import subprocess

import pytest

from podsize import Quantity

from live.control_plane import program
from support.builders import ROOT, policy_data, write_yaml

CASE = ROOT / "tests/cases/advice/jvm-default-heap"
HOLD = """
public class Hold {
    public static void main(String[] args) {
        byte[][] held = new byte[600 * 16][];
        for (int i = 0; i < held.length; i++) held[i] = new byte[64 * 1024];
        System.out.println("holds " + held.length / 16 + "Mi");
    }
}
"""


@pytest.mark.parametrize(
    ("rule", "output"), [({}, "holds 600Mi"), ({"memoryLimit": "proportional"}, "OutOfMemoryError")]
)
def test_a_jvm_with_no_heap_flag_survives_only_the_default(cli, tmp_path, rule, output):
    write_yaml(tmp_path / "podsize.yaml", policy_data(recommend=[rule]))
    result = cli("recommend", CASE / "app.yaml", "--usage", CASE / "usage.csv.gz", "-o", "json")
    size = result.json["recommendations"][0]["recommended"]
    assert Quantity(size["requests"]["memory"]) < Quantity("2Gi")
    (tmp_path / "Hold.java").write_text(HOLD)
    # MaxRAM stands in for the limit that the JVM would read from its cgroup.
    limit = f"-XX:MaxRAM={int(Quantity(size['limits']['memory']).value)}"
    ran = subprocess.run([program("java"), limit, "Hold.java"], capture_output=True, text=True)
    assert output in ran.stdout + ran.stderr
    assert (ran.returncode == 0) == (not rule)
