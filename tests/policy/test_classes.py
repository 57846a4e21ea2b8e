import pytest

import podsize
from podsize import PodsizeError, Policy, Quantity

from support.builders import (
    codes,
    container,
    deployment,
    limit_range,
    manifest,
    message,
    planned,
    pod_set,
    policy,
    policy_data,
    sizes,
    write_yaml,
)


def general(**fields):
    return policy(classes=[{"name": "general", "default": True, **fields}])


def sized(**annotations):
    return {f"podsize.dev/{key.replace('_', '.')}": value for key, value in annotations.items()}


@pytest.mark.parametrize(
    ("cpu_scaler", "request_scaler", "memory", "memory_request", "cpu"),
    [
        (0.25, None, "1Gi", "1Gi", "250m"),
        (0.25, 0.5, "2Gi", "1Gi", "250m"),
        (1, None, "100Mi", "100Mi", "98m"),
        (1, 0.3, "1Gi", "307Mi", "300m"),
        (0.1, None, "3Gi", "3Gi", "300m"),
    ],
)
def test_acorns_worked_examples(cpu_scaler, request_scaler, memory, memory_request, cpu):
    web, expected = (
        deployment(sizing=sized(memory=memory)),
        ({"cpu": cpu, "memory": memory_request}, {"memory": memory}),
    )
    assert (
        sizes(
            planned(
                web, policy=general(cpuPerGi=cpu_scaler, memory={"requestRatio": request_scaler})
            )
        )
        == expected
    )
    fields = {"default": True, "cpuScaler": cpu_scaler, "memory": {"requestScaler": request_scaler}}
    assert (
        sizes(planned(web, manifest("admin.acorn.io/v1", "ClusterComputeClass", "c", **fields)))
        == expected
    )


@pytest.mark.parametrize(
    ("declared", "override", "expected"),
    [
        (({}, {}), None, ({"cpu": "250m", "memory": "256Mi"}, {"memory": "512Mi"})),
        (({}, {"memory": "2Gi"}), None, ({"cpu": "2", "memory": "2Gi"}, {"memory": "2Gi"})),
        (({"memory": "1Gi"}, {}), None, ({"cpu": "1", "memory": "1Gi"}, {})),
        (
            ({}, {"cpu": 3}),
            None,
            ({"cpu": "3", "memory": "256Mi"}, {"cpu": "3", "memory": "512Mi"}),
        ),
        (({"memory": "1Gi"}, {}), "4Gi", ({"cpu": "2", "memory": "2Gi"}, {"memory": "4Gi"})),
        (({}, {}), "0", ({"cpu": "4", "memory": "4Gi"}, {"memory": "8Gi"})),
    ],
)
def test_memory_and_cpu_rules(declared, override, expected):
    rules = general(cpuPerGi=1, memory={"default": "512Mi", "max": "8Gi", "requestRatio": 0.5})
    web = deployment(container("app", *declared), sizing=override and sized(memory=override))
    assert sizes(planned(web, policy=rules)) == expected


def test_an_override_keeps_the_declared_ratio_and_needs_no_policy():
    web = deployment(
        container("app", {"memory": "1Gi"}, {"memory": "4Gi"}), sizing=sized(memory="1Gi")
    )
    plan = planned(web)
    assert sizes(plan) == ({"memory": "256Mi"}, {"memory": "1Gi"})
    assert set(pod_set(plan)["containers"][0]["origins"].values()) == {"annotation"}


def test_defaults_fall_through_to_the_policy_and_beat_a_limit_range():
    rules = policy(memory={"default": "256Mi"}, classes=[{"name": "c", "default": True}])
    plan = planned(deployment(pod={"initContainers": [container("init")]}), policy=rules)
    assert sizes(plan, "init") == sizes(plan, "app") == ({"memory": "256Mi"}, {"memory": "256Mi"})
    assert codes(plan, "info") == ["limit-added"] * 2
    plan = planned(deployment(), limit_range(default={"memory": "1Gi"}), policy=rules)
    assert pod_set(plan)["containers"][0]["origins"]["limits.memory"] == "policy"


def test_zero_with_no_max_is_unsized():
    assert sizes(planned(deployment(), policy=general(cpuPerGi=1, memory={"default": 0}))) == (
        {},
        {},
    )


def test_defaults_skip_pods_with_pod_level_resources():
    web = deployment(pod={"resources": {"limits": {"memory": "1Gi"}}})
    assert sizes(planned(web, policy=general(cpuPerGi=1, memory={"default": "2Gi"}))) == ({}, {})


def test_a_namespace_shadows_classes_and_the_default():
    classes = [
        {"name": "a", "default": True, "memory": {"default": "1Gi"}},
        {"name": "a", "namespace": "x", "memory": {"default": "2Gi"}},
        {"name": "b", "namespace": "y", "default": True, "memory": {"default": "3Gi"}},
    ]
    limits = [
        sizes(planned(deployment(namespace=n), policy=policy(classes=classes)))[1] for n in "wxy"
    ]
    assert limits == [{"memory": "1Gi"}, {"memory": "2Gi"}, {"memory": "3Gi"}]


def test_the_policys_class_beats_acorns_of_that_name():
    acorn = manifest(
        "admin.acorn.io/v1",
        "ProjectComputeClass",
        "general",
        default=True,
        memory={"default": "9Gi"},
    )
    assert sizes(planned(acorn, deployment(), policy=general(memory={"default": "1Gi"})))[1] == {
        "memory": "1Gi"
    }
    assert sizes(planned(acorn, deployment()))[1] == {"memory": "9Gi"}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], ["1Gi", "2Gi"]),
        (["3Gi"], ["3Gi", "3Gi"]),
        (["web/b:5Gi", "w*:4Gi", "3Gi"], ["4Gi", "5Gi"]),
        (["*/main/a:6Gi"], ["6Gi", "2Gi"]),
    ],
)
def test_flags_beat_annotations_and_containers_beat_workloads(cli, tmp_path, flags, expected):
    write_yaml(
        tmp_path / "in.yaml",
        deployment(container("a"), container("b"), sizing=sized(memory="1Gi", memory_b="2Gi")),
    )
    plan = cli("plan", "in.yaml", "-o", "json", *(f"--memory={flag}" for flag in flags)).json
    assert [sizes(plan, name)[1]["memory"] for name in "ab"] == expected


@pytest.mark.parametrize(
    ("flag", "complaint"),
    [
        ("--memory=wbe:1Gi", "Did you mean web"),
        ("--memory=1GB", "1Gi"),
        ("--memory=512m", "512Mi"),
        ("--request=cpus=1", "cpu"),
        ("--request=1", "RESOURCE=QUANTITY"),
        ("--class=a/b/c/d:x", "WORKLOAD"),
    ],
)
def test_a_bad_flag_cannot_run(cli, tmp_path, flag, complaint):
    result = cli("plan", write_yaml(tmp_path / "in.yaml", deployment()), flag)
    assert (result.status, result.out) == (2, "")
    assert complaint in result.err


@pytest.mark.parametrize(
    ("rules", "sizing", "code"),
    [
        (general(memory={"max": "1Gi"}), sized(memory="2Gi"), "memory-out-of-bounds"),
        (general(memory={"min": "1Gi"}), None, "memory-out-of-bounds"),
        (general(memory={"values": ["1Gi"]}), None, "memory-out-of-bounds"),
        (policy(memory={"max": "64Mi"}), None, "memory-out-of-bounds"),
        (general(), sized(memory="lots"), "invalid-annotation"),
        (general(), sized(memory_ap="1Gi"), "invalid-annotation"),
        (general(), {"podsize.dev/class": "genral"}, "unknown-class"),
        (policy(requireClass=True), None, "class-required"),
        (general(cpuPerGi=1, nodeSelector={"pool": "b"}), None, "placement-conflict"),
        (general(cpuPerGi=1), sized(memory="8Gi"), "cannot-size"),
    ],
)
def test_after_an_error_nothing_changes(rules, sizing, code):
    web = deployment(
        container("app", None, {"memory": "128Mi"}),
        sizing=sizing,
        pod={"nodeSelector": {"pool": "a"}},
    )
    plan = planned(web, limit_range(max={"memory": "4Gi"}), policy=rules)
    assert codes(plan, "error") == [code]
    assert sizes(plan) == ({"memory": "128Mi"}, {"memory": "128Mi"})


def test_without_a_policy_an_unknown_class_only_warns():
    plan = planned(deployment(container("app", {"cpu": 1}), sizing={"podsize.dev/class": "x"}))
    assert codes(plan, "warning") == codes(plan) == ["unknown-class"]


@pytest.mark.parametrize(
    "where",
    [
        {"annotations": sized(memory="1Gi")},
        {"sizing": sized(gang="all")},
        {"sizing": sized(memroy="1Gi")},
    ],
)
def test_misplaced_and_unknown_annotations(where):
    assert codes(planned(deployment(container("app", {"cpu": 1}), **where))) == [
        "ignored-annotation"
    ]


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        (
            limit_range(max={"memory": "512Mi"}),
            ({"cpu": "125m", "memory": "128Mi"}, {"memory": "512Mi"}),
        ),
        (
            limit_range(min={"memory": "512Mi"}),
            ({"cpu": "500m", "memory": "512Mi"}, {"memory": "1Gi"}),
        ),
        (
            limit_range(maxLimitRequestRatio={"memory": 2}),
            ({"cpu": "500m", "memory": "512Mi"}, {"memory": "1Gi"}),
        ),
        (
            limit_range(default={"cpu": "100m"}),
            ({"cpu": "100m", "memory": "256Mi"}, {"cpu": "100m", "memory": "1Gi"}),
        ),
        (
            limit_range("Pod", max={"memory": "1Gi"}),
            ({"cpu": "125m", "memory": "128Mi"}, {"memory": "512Mi"}),
        ),
        (
            limit_range("Pod", min={"cpu": 1}),
            ({"cpu": "500m", "memory": "256Mi"}, {"memory": "1Gi"}),
        ),
    ],
)
def test_derived_values_are_clamped_and_the_bound_is_named(bounds, expected):
    rules = general(cpuPerGi=1, memory={"default": "1Gi", "requestRatio": 0.25})
    plan = planned(deployment(container("a"), container("b")), bounds, policy=rules)
    assert sizes(plan, "a") == sizes(plan, "b") == expected
    assert pod_set(plan)["admitted"]
    assert "LimitRange" in message(plan, "clamped")


def test_contradictory_bounds_are_an_error():
    rules = general(memory={"min": "1Gi", "default": "1Gi"})
    plan = planned(deployment(), limit_range(max={"memory": "512Mi"}), policy=rules)
    assert "min of 1Gi in class general and the max of 512Mi" in message(plan, "cannot-size")


def test_extras_go_to_the_first_container_or_the_one_that_names_the_class():
    rules = policy(classes=[{"name": "gpu", "resources": {"limits": {"nvidia.com/gpu": 1}}}])
    for key, owner in (("podsize.dev/class", "a"), ("podsize.dev/class.b", "b")):
        web = deployment(
            container("a"),
            container("b"),
            sizing={key: "gpu"},
            pod={"initContainers": [container("i")]},
        )
        plan = planned(web, policy=rules)
        assert [name for name in "iab" if sizes(plan, name)[1]] == [owner]
        assert pod_set(plan)["requests"] == {"nvidia.com/gpu": "1"}


def test_a_classs_runtime_brings_its_overhead():
    runtime = manifest(
        "node.k8s.io/v1", "RuntimeClass", "vm", handler="vm", overhead={"podFixed": {"cpu": "250m"}}
    )
    plan = planned(
        runtime, deployment(container("app", {"cpu": 1})), policy=general(runtimeClassName="vm")
    )
    assert Quantity(pod_set(plan)["requests"]["cpu"]) == Quantity("1250m")


def test_containers_classes_may_conflict():
    classes = [{"name": name, "priorityClassName": name} for name in "ab"]
    web = deployment(
        container("a"), container("b"), sizing={f"podsize.dev/class.{n}": n for n in "ab"}
    )
    assert "class b and class a disagree" in message(
        planned(web, policy=policy(classes=classes)), "placement-conflict"
    )


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"cpuPerGI": 1}, "Did you mean cpuPerGi"),
        ({"cpuPerGi": -1}, "zero or more"),
        ({"memory": {"default": "1GB"}}, "1Gi or 1G"),
        ({"memory": {"default": "512m"}}, "not whole bytes"),
        ({"memory": {"requestRatio": 1.5}}, "requestRatio"),
        ({"memory": {"values": ["1Gi"], "max": "2Gi"}}, "cannot be combined"),
        ({"memory": {"min": "2Gi", "max": "1Gi"}}, "min is above max"),
        ({"memory": {"values": ["1Gi"], "default": "2Gi"}}, "not one of 1Gi"),
        ({"resources": {"limits": {"cpu": 1}}}, "cpuPerGi"),
        ({"tolerations": [{"efect": "NoSchedule"}]}, "Did you mean effect"),
        ({"name": "first"}, "repeats the class"),
        ({"default": True}, "second default"),
        ({"name": None}, r"classes\[1\].name is missing"),
    ],
)
def test_a_bad_class_is_refused(fields, complaint):
    with pytest.raises(PodsizeError, match=complaint):
        Policy.from_dict(
            policy_data(classes=[{"name": "first", "default": True}, {"name": "c", **fields}])
        )


def test_a_policy_file_reports_every_problem_with_its_line(cli, tmp_path):
    write_yaml(
        tmp_path / "podsize.yaml",
        policy_data(clases=[], memory={"max": "x"}, requireClass="yes please"),
    )
    result = cli("plan", write_yaml(tmp_path / "in.yaml", deployment()))
    assert result.status == 2
    assert [line.split(" ")[1] for line in result.err.splitlines()] == [
        f"podsize.yaml:{n}:" for n in (4, 6, 7)
    ]


@pytest.mark.parametrize(("app", "expected"), [("1Gi", "1Gi"), ("3Gi", "2Gi")])
def test_a_pod_bound_shrinks_each_container_no_more_than_needed(app, expected):
    classes = [
        {"name": name, "memory": {"default": size}}
        for name, size in (("init", "8Gi"), ("app", app))
    ]
    sizing = {f"podsize.dev/class.{name}": name for name in ("init", "app")}
    web = deployment(sizing=sizing, pod={"initContainers": [container("init")]})
    plan = planned(web, limit_range("Pod", max={"memory": "2Gi"}), policy=policy(classes=classes))
    assert [sizes(plan, name)[1]["memory"] for name in ("init", "app")] == ["2Gi", expected]


def requiring(**values):
    rules = [{"key": key, "operator": "In", "values": [value]} for key, value in values.items()]
    terms = {"nodeSelectorTerms": [{"matchExpressions": rules}]}
    return {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}


def test_node_affinities_join_unless_they_contradict():
    web, rules = deployment(pod=requiring(os="linux")), general(**requiring(pool="gpu"))
    (rendered,) = podsize.render(podsize.plan([web], policy=rules))
    assert (
        rendered["spec"]["template"]["spec"]["affinity"]
        == requiring(os="linux", pool="gpu")["affinity"]
    )
    del rendered["metadata"]["annotations"]
    assert podsize.render(podsize.plan([rendered], policy=rules)) == [rendered]
    for placement in (requiring(os="windows"), {"nodeSelector": {"os": "windows"}}):
        assert codes(planned(web, policy=general(**placement)), "error") == ["placement-conflict"]


@pytest.mark.parametrize(
    ("rules", "sizing"),
    [
        (None, sized(memory="512")),
        (general(memory={"default": 512}), None),
        (general(cpuPerGi="250M"), sized(memory="1Gi")),
    ],
)
def test_a_wrong_unit_in_a_decision_is_noticed(rules, sizing):
    assert codes(planned(deployment(sizing=sizing), policy=rules), "warning") == ["suspicious-unit"]


def test_one_fault_hides_no_other():
    web = deployment(container("a", {"cpu": 2}, {"cpu": 1}), container("b", {"memory": "1GB"}))
    assert sorted(codes(planned(web))) == ["invalid-quantity", "invalid-resources"]
    web = deployment(sizing={"podsize.dev/class": "x", "podsize.dev/memory": "lots"})
    assert sorted(codes(planned(web, policy=general()), "error")) == [
        "invalid-annotation",
        "unknown-class",
    ]


def test_acorns_classes_are_enough_to_call_another_unknown():
    acorn = manifest("admin.acorn.io/v1", "ClusterComputeClass", "big")
    plan = planned(acorn, deployment(sizing={"podsize.dev/class": "bigg"}))
    assert codes(plan, "error") == ["unknown-class"]
    assert "Did you mean big?" in message(plan, "unknown-class")
