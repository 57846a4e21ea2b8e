"""`recommend` against a real Prometheus. Each case has a namespace of its own."""

import ssl
import subprocess

import pytest

from podsize import Quantity

from live.prometheus_server import DAY, END, HOUR, MEMORY, MI, History, prometheus
from support.builders import container, deployment, hpa, limit_range, manifest, template, write_yaml

START = END - 2 * DAY
MIDDLE = END - DAY
POD = "web-6d4cf56db6-x7k2p"
SPIKES = [30, 90, 150, 210, 300]
ROOMY = {"cpu": "1", "memory": "2Gi"}
# The bcrypt hash of "swordfish".
HASH = "$2b$04$K2xO/9iu2tV3w5UOTclBDeKFgqEy0NOPoqRRxE8Ly.LVCR2wOgSDq"


def spike(offset):
    return lambda time: (900 if time == MIDDLE + 6 * HOUR + offset else 100) * MI


def fill(history):
    for offset in SPIKES:
        history.container(f"spike-{offset}", POD, memory=spike(offset), times=history.times(30))

    for namespace in ("oom", "oom-bare"):
        labels = history.container(namespace, POD, memory=180 * MI)
        killed = history.times(start=MIDDLE + HOUR)
        reason = "kube_pod_container_status_last_terminated_reason"
        history.gauge(reason, labels | {"reason": "OOMKilled"}, killed, 1)
    limit = labels | {"namespace": "oom", "resource": "memory"}
    history.gauge("kube_pod_container_resource_limits", limit, history.times(), 256 * MI)
    history.gauge("kube_pod_container_resource_requests", limit, history.times(), 128 * MI)

    for start in range(history.start + 7, END - HOUR, HOUR):
        run = range(start, start + 150, 30)
        history.container("brief", f"report-{start // 60}-b2c4d", cpu=0.8, times=run)
    history.container("unseen", POD, cpu=0, memory=0)
    history.container("unseen", "other-0")

    history.container("plain", POD)
    history.container("plain", POD, "proxy", cpu=0.02, memory=50 * MI)
    history.container("plain", POD, "", cpu=5, memory=5000 * MI)
    history.container("plain", POD, "POD", cpu=5, memory=5000 * MI)

    history.container("double", POD, job="kubelet")
    history.container("double", POD, job="cadvisor", times=history.times(start=START + 17))

    history.container("restart", POD, id="a", times=history.times(end=MIDDLE + 240))
    history.container("restart", POD, id="b", times=history.times(start=MIDDLE))

    history.container("slow", POD, times=history.times(300, START + 41), memory=400 * MI)
    history.container("slow", POD, "proxy", times=history.times(30))

    gappy = [t for t in history.times() if (t - START) % (6 * HOUR) < HOUR]
    history.container("gaps", POD, cpu=0.5, times=gappy, memory=lambda t: "NaN" if t % 420 else 9e8)

    history.container("young", POD, times=history.times(start=END - 2 * HOUR))

    labels = history.container("throttled", POD)
    history.counter("container_cpu_cfs_periods_total", labels, history.times(), 10)
    history.counter("container_cpu_cfs_throttled_periods_total", labels, history.times(), 3)

    history.container("clusters", POD, cluster="prod")
    history.container("clusters", POD, cpu=3, cluster="test")

    for namespace in ("named", "owned"):
        old, new = history.times(end=MIDDLE), history.times(start=MIDDLE)
        history.container(namespace, "api-5f7b9c6d4-abcde", memory=700 * MI, times=old)
        history.container(namespace, "api-8c9d7f5b6-fghij", times=new)
        history.container(namespace, "api-gateway-7d9f8b6c5d-k2m4p", cpu=2, memory=3000 * MI)
        history.container(namespace, "api-gateway-x7k2p", cpu=2, memory=3000 * MI)
    history.container("owned", "renamed", memory=800 * MI)
    history.container("owned", "api-7777777777-zzzzz", cpu=2, memory=3000 * MI)
    history.owner("kube_pod_owner", "owned", "ReplicaSet", "adopter", pod="renamed")
    history.owner("kube_replicaset_owner", "owned", "Deployment", "api", replicaset="adopter")
    history.owner("kube_pod_owner", "owned", "DaemonSet", "other", pod="api-7777777777-zzzzz")

    for start in range(START, END, 6 * HOUR):
        job, times = f"report-{start // 60}", history.times(30, start, start + 1800)
        history.container("cron", f"{job}-b2c4d", cpu=0.8, times=times)
        history.owner("kube_pod_owner", "cron", "Job", job, times, pod=f"{job}-b2c4d")
        history.owner("kube_job_owner", "cron", "CronJob", "report", times, job_name=job)

    for index in range(40):
        history.container("crowd", f"db-{index}", times=history.times(300, END - 3 * HOUR))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, history = tmp_path_factory.mktemp("prometheus"), History(START)
    fill(history)
    history.backfill(folder)
    return folder


@pytest.fixture(scope="module")
def url(folder):
    with prometheus(folder) as url:
        yield url


@pytest.fixture
def copy(folder, tmp_path):
    """The same data, for a second server."""
    blocks = list((folder / "data").glob("0*"))
    (tmp_path / "data").mkdir()
    subprocess.run(["cp", "-r", *blocks, tmp_path / "data"], check=True)
    return tmp_path


@pytest.fixture
def advise(cli, url, tmp_path):
    def run(namespace, *objects, flags=(), server=url):
        paths = [write_yaml(tmp_path / "k8s.yaml", *objects)] if objects else []
        common = "--prometheus", server, "--until", END, "--history", "2d", "-o", "json"
        return cli("recommend", *paths, "-n", namespace, *common, *flags)

    return run


def web(requests=ROOMY, limits=None, **options):
    return deployment(container(requests=requests, limits=limits), **options)


def advised(result, name=None):
    assert result.status == 0, result.err + result.out
    (each,) = (r for r in result.json["recommendations"] if name in (None, r["container"]))
    return each["recommended"]


def mebibytes(text):
    return Quantity(text).value / MI


def codes(result):
    return [finding["code"] for finding in result.json["findings"]]


@pytest.mark.parametrize("offset", SPIKES)
def test_a_spike_of_one_sample_is_seen_whenever_it_comes(advise, offset):
    result = advise(f"spike-{offset}", web(), flags=["--strategy", "krr"])
    assert advised(result)["requests"]["memory"] == "1035Mi"


def test_memory_goes_above_the_limit_that_killed_it_and_then_stays(advise):
    result = advise("oom", web({"memory": "256Mi"}, {"memory": "256Mi"}))
    size = advised(result)
    assert (size["requests"]["memory"], size["limits"]["memory"]) == ("356Mi", "356Mi")
    assert codes(result) == ["oom-killed", "backtest-failed"]
    assert result.json["recommendations"][0]["backtest"]["current"]["memoryOverrunDays"] == 1
    assert advised(advise("oom", web(**size))) == size


def test_without_the_limit_of_the_time_todays_is_assumed_once(advise):
    size = advised(advise("oom-bare", web({"memory": "128Mi"}, {"memory": "256Mi"})))
    assert (size["requests"]["memory"], size["limits"]["memory"]) == ("356Mi", "436Mi")
    assert advised(advise("oom-bare", web(**size))) == size


def test_native_sidecars_are_sized(advise):
    sidecar = container("proxy", ROOMY, restartPolicy="Always")
    result = advise("plain", web(pod={"initContainers": [sidecar]}))
    assert advised(result, "proxy")["requests"] == {"cpu": "25m", "memory": "53Mi"}
    assert advised(result, "app")["requests"] == {"cpu": "105m", "memory": "106Mi"}


def test_cpu_is_sized_under_an_hpa(advise):
    target = {"type": "Utilization", "averageUtilization": 45}
    scaler = hpa(metrics=[{"type": "Resource", "resource": {"name": "cpu", "target": target}}])
    result = advise("plain", web(), scaler)
    assert advised(result)["requests"]["cpu"] == "563m"
    assert result.json["recommendations"][0]["targets"][0]["recommended"] == 80


def test_the_api_server_accepts_the_advice(advise, cluster):
    bounds = limit_range(
        min={"cpu": "250m", "memory": "300Mi"},
        max={"memory": "4Gi"},
        maxLimitRequestRatio={"cpu": 2},
    )
    size = advised(advise("plain", web(limits={"cpu": "2", "memory": "4Gi"}), bounds))
    assert size["requests"] == {"cpu": "1", "memory": "300Mi"}
    namespace = cluster.new_namespace()
    cluster.create(bounds, namespace)
    raw = {"requests": {"cpu": "105m", "memory": "106Mi"}, "limits": size["limits"]}
    pods = (manifest("v1", "Pod", "web", template(container(**s))["spec"]) for s in (raw, size))
    assert [cluster.post(pod, namespace, dry_run=True).status_code for pod in pods] == [403, 201]


@pytest.mark.parametrize("namespace", ["plain", "double", "restart"])
def test_series_that_overlap_are_not_added_up(advise, namespace):
    assert advised(advise(namespace, web()))["requests"] == {"cpu": "105m", "memory": "106Mi"}


def test_five_minute_scrapes_beside_quick_ones(advise):
    result = advise("slow", deployment(container(requests=ROOMY), container("proxy", ROOMY)))
    assert advised(result, "app")["requests"] == {"cpu": "105m", "memory": "424Mi"}


def test_gaps_and_nan_are_not_low_usage(advise):
    assert advised(advise("gaps", web()))["requests"] == {"cpu": "510m", "memory": "912Mi"}


def test_a_container_that_shows_as_zero_was_not_measured(advise):
    assert advised(advise("unseen", web())) is None


def test_two_hours_are_too_little(advise):
    result = advise("young", web())
    assert advised(result) is None
    assert "1.9 hours of the 24 needed" in result.json["recommendations"][0]["reasons"][0]


def test_throttling_is_reported_and_cpu_is_not_lowered(advise):
    result = advise("throttled", web(limits={"cpu": "2"}))
    assert (advised(result)["requests"]["cpu"], advised(result)["limits"]["cpu"]) == ("1", "2")
    assert "throttled in 30%" in result.json["findings"][0]["message"]


def test_a_kept_limit_under_a_largest_ratio_holds_the_request_up(advise):
    bounds = limit_range(maxLimitRequestRatio={"cpu": 4})
    size = advised(advise("plain", web(limits={"cpu": "2"}), bounds))
    assert (size["requests"]["cpu"], size["limits"]["cpu"]) == ("500m", "2")


def test_a_throttled_request_stays_equal_to_its_limit(advise):
    size = advised(advise("throttled", web(limits=ROOMY)))
    assert (size["requests"], size["limits"]) == ({"cpu": "1", "memory": "106Mi"}, ROOMY)


@pytest.mark.parametrize(("namespace", "memory"), [("named", "805Mi"), ("owned", "920Mi")])
def test_replaced_pods_count_and_namesakes_do_not(advise, namespace, memory):
    result = advise(namespace, web(name="api"), flags=["--strategy", "krr"])
    assert advised(result)["requests"] == {"cpu": "100m", "memory": memory}


@pytest.mark.parametrize("namespace", ["cron", "brief"])
def test_the_runs_of_a_cron_job_are_pooled_however_brief(advise, namespace):
    job = {"spec": {"template": template(container(requests=ROOMY))}}
    cron = manifest("batch/v1", "CronJob", "report", {"schedule": "@daily", "jobTemplate": job})
    assert advised(advise(namespace, cron))["requests"]["cpu"] == "810m"


def test_label_matchers_narrow_every_query_and_stay_values(advise):
    result = advise("clusters", web(), flags=["--prometheus-label", "cluster=prod"])
    assert advised(result)["requests"]["cpu"] == "105m"
    result = advise("clusters", web(), flags=["--prometheus-label", 'cluster=a"} or {b="'])
    assert result.status == 2
    assert f"has no {MEMORY}" in result.err


def test_with_no_manifests_the_current_size_is_what_last_ran(advise):
    (each,) = advise("oom").json["recommendations"]
    assert (each["kind"], each["workload"]) == ("Deployment", "web")
    assert each["current"] == {"requests": {"memory": "128Mi"}, "limits": {"memory": "256Mi"}}
    assert each["recommended"]["limits"] == {"memory": "356Mi"}


def test_with_no_namespace_either_everything_is_sized(cli, url):
    result = cli("recommend", "--prometheus", url, "--until", "2026-01-01T00:00:00Z", "-o", "json")
    found = {(r["namespace"], r["container"]) for r in result.json["recommendations"]}
    assert {("plain", "app"), ("plain", "proxy"), ("cron", "app")} <= found
    assert {name for _, name in found} == {"app", "proxy"}


def test_a_long_history_stays_under_the_limit_on_points(advise):
    result = advise("plain", web(), flags=["--history", "90d"])
    assert advised(result)["requests"] == {"cpu": "105m", "memory": "106Mi"}


def test_a_workload_that_never_ran_gets_no_advice(advise):
    result = advise("plain", deployment(container("new", ROOMY), name="new"))
    assert advised(result) is None
    assert codes(result) == ["too-little-history"]


def test_an_empty_prometheus_names_the_metric(advise, tmp_path):
    with prometheus(tmp_path) as empty:
        result = advise("plain", web(), server=empty)
    assert result.status == 2
    assert f"has no {MEMORY}" in result.err
    assert "cannot connect" in advise("plain", web(), server=empty).err


def test_a_low_sample_limit_gives_the_same_advice(advise, copy):
    cases = [("spike-90", web()), ("oom", web(limits=ROOMY)), ("owned", web(name="api"))]
    with prometheus(copy, "--query.max-samples=200") as small:
        for case in cases:
            assert advise(*case, server=small).json == advise(*case).json


def test_too_many_series_for_one_query_are_asked_for_in_parts(advise, copy):
    flags = ["--history", "3h"]
    with prometheus(copy, "--query.max-samples=30") as small:
        (each,) = advise("crowd", flags=flags, server=small).json["recommendations"]
    assert each["pods"] == 40


def test_a_server_that_refuses_everything_is_named(advise, copy):
    with prometheus(copy, "--query.max-samples=1") as tiny:
        result = advise("plain", web(), server=tiny)
    assert result.status == 2
    assert "too many samples" in result.err


def test_tls_is_verified_and_basic_auth_is_sent(advise, copy):
    cert, key = copy / "tls.crt", copy / "tls.key"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=podsize"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert]
    subprocess.run(request, check=True, capture_output=True)
    tls = {"cert_file": str(cert), "key_file": str(key)}
    config = write_yaml(
        copy / "web.yml", {"tls_server_config": tls, "basic_auth_users": {"ann": HASH}}
    )
    access = {"verify": ssl.create_default_context(cafile=cert), "auth": ("ann", "swordfish")}
    with prometheus(copy, f"--web.config.file={config}", scheme="https", **access) as secure:
        untrusted = advise("plain", web(), server=secure)
        refused, accepted = (
            advise(
                "plain",
                web(),
                server=secure,
                flags=["--prometheus-ca", cert, "--prometheus-auth", login],
            )
            for login in ("ann:herring", "ann:swordfish")
        )
    assert (untrusted.status, refused.status) == (2, 2)
    assert "--prometheus-ca" in untrusted.err
    assert "HTTP 401" in refused.err
    assert "herring" not in refused.err
    assert advised(accepted)["requests"]["cpu"] == "105m"
