"""Both HTML reports in real Chromium."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from support.builders import (
    ROOT,
    container,
    deployment,
    manifest,
    policy_data,
    program,
    run_podsize,
    write_yaml,
)

SHOP = ROOT / "examples/shop"


@pytest.fixture(scope="module")
def browser():
    flags = [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=flags)


@contextmanager
def report(browser, path, *args, cwd=SHOP, **options):
    path.write_text(run_podsize(*args, "-o", "html", cwd=cwd).stdout)
    page, problems, requests = browser.new_page(**options), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    assert (problems, requests) == ([], [path.as_uri()])


def section(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def names(listing):
    return listing.locator("tbody:not([hidden]) th").all_inner_texts()


def test_the_plan_sorts_filters_and_expands_by_keyboard(browser, tmp_path):
    with report(browser, tmp_path / "plan.html", "plan", "k8s") as page:
        expect(page.locator("h1")).to_contain_text("fits", ignore_case=True)
        assert section(page, "Quotas").locator(".meter").count() == 8
        workloads = section(page, "Workloads")
        workloads.get_by_role("button", name="Memory a pod").press("Enter")
        assert names(workloads) == ["StatefulSet/database", "Deployment/orders", "Deployment/web"]
        page.keyboard.press("Space")
        assert names(workloads)[0] == "Deployment/web"
        workloads.get_by_role("searchbox").fill("shop WEB")
        assert names(workloads) == ["Deployment/web"]
        origin = workloads.get_by_text("500m per Gi in class general")
        expect(origin).to_be_hidden()
        workloads.get_by_role("button", name="Deployment/web").press("Enter")
        expect(origin).to_be_visible()


def width(locator):
    return locator.bounding_box()["width"]


def test_the_plan_leads_with_a_picture_that_is_to_scale(browser, tmp_path):
    with report(browser, tmp_path / "plan.html", "plan", "k8s") as page:
        where, full = page.locator("section").nth(0), page.locator("section").nth(1)
        assert where.locator("b").all_inner_texts() == ["database", "web", "orders"]
        bars = where.locator(".stack")
        assert width(bars.nth(1)) / width(bars.nth(5)) == pytest.approx(6, rel=0.02)
        cpu = full.locator(".gauge").first
        expect(cpu).to_contain_text("38% of 11 cores; 86% at max; 106% in a rollout, too much")
        filled = width(cpu.locator("i").nth(1)) / width(cpu.locator(".meter"))
        assert filled == pytest.approx(0.375, abs=0.01)
        expect(full).to_be_in_viewport()


def test_the_picture_goes_from_environments_to_workloads(browser, tmp_path):
    def sized(namespace, name, cpu):
        return deployment(container("app", {"cpu": cpu}), name=name, namespace=namespace)

    quota = manifest("v1", "ResourceQuota", "q", {"hard": {"requests.cpu": "2"}}, namespace="shop")
    marked = '"><b>x'
    objects = {
        "prod": [sized("shop", "shop-web", "2"), sized("shop", "shop-api", "1"), quota],
        "staging": [sized("shop", "shop-web", "1")],
    }
    for name, own in objects.items():
        write_yaml(tmp_path / f"{name}.yaml", *own, sized("jobs", marked, "500m"))
    listed = [{"name": name, "paths": [f"{name}.yaml"]} for name in objects]
    write_yaml(tmp_path / "podsize.yaml", policy_data(environments=listed))
    with report(browser, tmp_path / "plan.html", "plan", cwd=tmp_path) as page:
        whole, full, prod = (page.locator(".picture").nth(n) for n in range(3))
        expect(whole.locator("h2")).to_contain_text("by environment, then namespace")
        shop, jobs = whole.locator(".stack").first.locator("> span").all()
        assert width(shop) / width(jobs) == pytest.approx(6, rel=0.02)
        expect(full.locator(".gauge:has(.over)")).to_contain_text("150% of 2 cores, too much")
        assert prod.locator("b").all_inner_texts() == ["shop", "jobs"]
        assert prod.locator(".stack span span").all_text_contents() == ["web", "api", marked]
        expect(prod.get_by_title(f"{marked}: 500m")).to_be_visible()


def test_the_picture_shows_how_full_pools_are(browser, tmp_path):
    write_yaml(
        tmp_path / "web.yaml", deployment(container("app", {"cpu": "3"}), spec={"replicas": 2})
    )
    for most, text in ({"max": 4}, "nodes: 50% of 4 nodes"), ({}, "cpu: 75% of 2 new nodes"):
        pool = {"name": "general", "allocatable": {"cpu": "4", "memory": "8Gi"}} | most
        write_yaml(tmp_path / "policy.yaml", policy_data(nodePools=[pool]))
        args = "plan", tmp_path / "web.yaml", "--policy", tmp_path / "policy.yaml"
        with report(browser, tmp_path / "plan.html", *args) as page:
            expect(page.locator(".gauge", has_text="Pool general").first).to_contain_text(text)


def test_the_advice_has_charts_and_a_backtest(browser, tmp_path):
    subprocess.run(
        [sys.executable, ROOT / "examples/generate_usage.py", tmp_path / "usage.csv"], check=True
    )
    with report(
        browser, tmp_path / "advice.html", "recommend", "k8s", "--usage", tmp_path / "usage.csv"
    ) as page:
        containers = section(page, "Containers")
        containers.get_by_role("button", name="Memory", exact=True).click()
        assert names(containers)[0] == "database/postgres"
        containers.get_by_role("searchbox").fill("web/app")
        containers.get_by_role("button", name="web/app").click()
        charts = containers.locator("svg:visible")
        assert [
            charts.locator(f"path.{line}").count() for line in ("usage", "current", "advised")
        ] == [2, 2, 2]
        expect(containers.locator("h3:visible")).to_contain_text("Backtest")


def test_dark_and_narrow(browser, tmp_path):
    colours = set()
    for scheme in ("light", "dark"):
        options = {"color_scheme": scheme, "viewport": {"width": 380, "height": 700}}
        with report(browser, tmp_path / "plan.html", "plan", "k8s", **options) as page:
            colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert len(colours) == 2


def test_5000_workloads_are_paged_and_all_can_be_found(browser, tmp_path):
    objects = [
        deployment(container("app", {"cpu": f"{n + 1}m"}), name=f"<i>w{n}") for n in range(5000)
    ]
    (tmp_path / "many.json").write_text("\n".join(map(json.dumps, objects)))
    with report(browser, tmp_path / "many.html", "plan", tmp_path / "many.json") as page:
        workloads = page.locator("section:has(> div > h2:text-is('Workloads'))")
        assert len(names(workloads)) == 200
        rows = page.locator(".picture b").all_inner_texts()
        assert (len(rows), rows[0], rows[-1]) == (8, "<i>w4999", "4,993 more workloads")
        workloads.locator("thead button", has_text="CPU a pod").click()
        assert names(workloads)[0] == "Deployment/<i>w4999"
        workloads.locator(".more").click()
        assert len(names(workloads)) == 400
        workloads.locator("input").fill("w1234")
        assert names(workloads) == ["Deployment/<i>w1234"]
