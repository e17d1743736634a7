"""The dashboard, served from an embedded cluster. tests/cluster has it on a real broker."""

import shutil
import socket
import threading
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
import pytest
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

import skerry
from skerry.dashboard.app import application
from skerry.dashboard.metrics import ClusterCollector
from skerry_shared.errors import UnreachableError
from tests.containers import eventually
from tests.toy import line_job

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def served():
    with skerry.Client(workers=2) as client, socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(application(client), log_level="warning"))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield client, address
        server.should_exit = True
        thread.join()


def status_of(address, **request):
    try:
        with urlopen(Request(address, **request)) as response:
            return response.status
    except HTTPError as error:
        error.close()
        return error.code


def watch_and_cancel_in_a_browser(client, address):
    from playwright.sync_api import expect, sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    job = client.submit(skerry.FormulaJob(data={MARKUP: x, "y": 3 * x + noise}, target="y", time_limit=3600))
    eventually(lambda: job.progress().seconds > 1, 600)
    with sync_playwright() as playwright:
        tab, complaints = playwright.chromium.launch(executable_path=program).new_page(), []
        tab.on("console", lambda message: complaints.append(message.text))
        tab.on("pageerror", complaints.append)
        tab.goto(f"{address}/#{job.id}")
        expect(tab.locator("#best")).to_contain_text(MARKUP, timeout=60_000)
        assert tab.locator("img").count() == 0
        assert tab.locator("figure svg").count() == 3
        assert tab.locator("#migration .flow").count() > 0
        assert tab.locator("#workers tr").count() == 2
        tab.once("dialog", lambda dialog: dialog.accept())
        tab.click("#cancel")
        assert job.result(120).status == "cancelled"
        with tab.context.expect_page(timeout=120_000) as opened:
            tab.click("#report", timeout=60_000)
        expect(opened.value.locator("main")).to_contain_text(MARKUP, timeout=120_000)
        assert complaints == []


@pytest.mark.browser
def test_a_job_is_watched_and_cancelled_and_its_names_stay_text(served):
    watch_and_cancel_in_a_browser(*served)


def test_no_other_site_can_read_or_cancel(served):
    client, address = served
    job = client.submit(line_job(time_limit=3600))
    cancel = f"{address}/api/jobs/{job.id}/cancel"
    assert status_of(f"{address}/api/overview", headers={"Host": "elsewhere.example"}) == 400
    for headers in ({}, {"Origin": "http://elsewhere.example"}, {"Origin": "http://127.0.0.1:1"}):
        assert status_of(cancel, method="POST", headers=headers) == 403
    assert status_of(cancel) in (404, 405)
    with urlopen(f"{address}/api/overview") as response:
        assert "Access-Control-Allow-Origin" not in response.headers
        assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
    assert job.status() != "cancelled"
    assert status_of(cancel, method="POST", headers={"Origin": address}) == 200
    assert job.status() == "cancelled"
    assert status_of(f"{address}/api/jobs/unknown") == status_of(f"{address}/jobs/a%20b/report") == 404


def test_the_metrics_count_jobs_and_threads(served):
    client, address = served
    client.submit(line_job(generations=1)).result()
    client.submit(line_job(time_limit=3600))
    eventually(lambda: sum(worker.busy for worker in client.workers()) == 2)
    with urlopen(f"{address}/metrics") as response:
        families = list(text_string_to_metric_families(response.read().decode()))
    values = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert all(family.name.startswith("skerry_") for family in families)
    assert (values["skerry_up",], values["skerry_busy_threads",], values["skerry_jobs", "finished"]) == (
        1,
        2,
        1,
    )


def test_the_metrics_tell_of_an_outage():
    def silent():
        raise UnreachableError("no answer")

    (up,) = ClusterCollector(SimpleNamespace(jobs=silent)).collect()
    assert (up.name, up.samples[0].value) == ("skerry_up", 0)
