"""Usage files as spreadsheets save them."""

import gzip

import pytest

from podsize import PodsizeError
from podsize._clients.usage_files.reading import read_usage

from support.usage import HEADER, START

NAMES = "shop,web,web-0,app"
CLEAN = f"{HEADER}\n{START},{NAMES},1.25,536870912\n"


@pytest.fixture
def read(tmp_path):
    def samples(content):
        path = tmp_path / "usage.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        (measured,) = read_usage(str(path)).histories
        assert (measured.namespace, measured.owners[0].name, measured.container) == (
            "shop",
            "web",
            "app",
        )
        return [list(zip(s.times, s.values, strict=True)) for s in measured.series.values()]

    return samples


def row(time=START, cpu="1.25", memory="536870912", header=HEADER):
    return f'{header}\n"{time}",{NAMES},"{cpu}","{memory}"\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "sep=;\n"
        + CLEAN.replace(",", ";").replace("1.25", "1,250").replace("536870912", "536.870.912"),
        "Usage, week 1\n\n" + CLEAN + ",,,,,,\n\n",
        CLEAN + CLEAN,
        pytest.param((CLEAN * 3000).replace("\n", "\r\n"), id="many blocks"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("memory", "memory,restarts") + f"{START},{NAMES},1,1Mi,0,,\n",
        CLEAN + f"{START},{NAMES},0.5,1000000\n",
        CLEAN
        + f"{START + 1},{NAMES},,NaN\n{START},shop,web,web-0,POD,9,1\n"
        + f"{START},shop,web,web-0,,9,1\n",
        "Memory,note,CPU,container,pod,workload,namespace,timestamp\n"
        f"512Mi,x,1250m,app,p,web,shop,{START}",
        row(cpu="1250", memory="512", header=HEADER.replace("cpu,memory", "CPU (m),Memory [MiB]")),
        row(cpu="1,25", memory="536,870,912"),
        row(cpu="1250 m", memory="0,5 GiB"),
        row(memory="5.36870912E+08"),
        row(memory="536 870 912"),
        row(START * 1000),
        row("2026-01-01T01:00:00+01:00"),
        row("2026-01-01 00:00:00"),
        row("01.01.2026 0:00"),
    ],
)
def test_forms_read_as_the_clean_one(read, content):
    assert read(content) == [[(START, 1.25)], [(START, 2**29)]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (row(cpu="1,250"), r':2: the cpu "1,250" could be 1250 or 1\.2500'),
        (row(cpu="-1"), ":2: the cpu .* is negative"),
        (row(cpu="inf"), ":2: the cpu .* is not an amount"),
        (row(cpu="1.2.3"), ":2: the cpu .* is not a number"),
        (row(cpu="1Gi"), ":2: the cpu .* is not CPU"),
        (row(cpu="536870912"), ":2: the cpu .* is too large"),
        (row(memory="512m"), ":2: the memory .* is not a certain size"),
        (row(memory="512MB"), ":2: the memory .* is not a certain size"),
        (row(memory="512"), r"memory \(Mi\)"),
        ("Title\n" + row("01/02/2026 10:00"), ":3: the timestamp .* order of day and month"),
        (row("1.77E+09"), "lost its last digits"),
        (row("9999-12-31T23:59:59-10:00"), "too far in the future"),
        (row("0001-01-01"), "before 1970"),
        (row("46023.5"), "day number"),
        (row(header=HEADER.replace("cpu", "cpu (%)")), ":1: the cpu column's unit"),
        (CLEAN.replace("1.25", "1,25"), ":2: the row has 8 cells and the header 7"),
        (CLEAN + "1767225900,shop", ":3: the row has 2 cells"),
        (CLEAN + '"1767225900,shop', "not valid CSV"),
        (CLEAN + f"{START},shop,,p,app,1,1Gi\n", ":3: the workload is empty"),
        pytest.param(
            CLEAN * 2000 + f"\n# note\n{START},{NAMES},1,lots\n" + CLEAN,
            ":4003: the memory",
            id="late",
        ),
        (f'{HEADER},note\n{START},{NAMES},1,1Gi,"a\nb"\nsoon,{NAMES},1,1Gi,', ":4: the timestamp"),
        (CLEAN.replace("memory", "memroy"), ':1: no column memory. Rename "memroy"'),
        (CLEAN.replace("pod,", "cpu,"), "cpu appears twice"),
        (HEADER, "no container's usage"),
        ("", "no header"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut off"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, cause):
    with pytest.raises(PodsizeError, match=cause):
        read(content)
