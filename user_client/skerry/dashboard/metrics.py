"""A cluster's figures for Prometheus, read from it at each scrape."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from skerry.client import Client
from skerry_shared.errors import UnreachableError
from skerry_shared.protocol.results import Outcome


class ClusterCollector(Collector):
    def __init__(self, client: Client) -> None:
        self._client = client

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("skerry_up", "Whether the cluster answers")
        try:
            jobs, workers = self._client.jobs(), self._client.workers()
        except UnreachableError:
            up.add_metric([], 0)
            yield up
            return
        up.add_metric([], 1)
        yield up

        counts = Counter[str](job.status for job in jobs)
        by_status = GaugeMetricFamily("skerry_jobs", "Jobs that the cluster holds", labels=["status"])
        for status in ("queued", "running", *get_args(Outcome)):
            by_status.add_metric([status], counts[status])
        yield by_status

        yield GaugeMetricFamily("skerry_workers", "Workers", len(workers))
        yield GaugeMetricFamily("skerry_threads", "Worker threads", sum(one.threads for one in workers))
        yield GaugeMetricFamily(
            "skerry_busy_threads", "Threads with a turn", sum(one.busy for one in workers)
        )
        scored = CounterMetricFamily("skerry_worker_evaluations", "Candidates scored", labels=["worker"])
        for worker in workers:
            scored.add_metric([worker.id], worker.evaluations)
        yield scored

        seconds = GaugeMetricFamily(
            "skerry_job_seconds", "Time that an open job has had", labels=["job", "kind"]
        )
        error = GaugeMetricFamily("skerry_job_error", "An open job's best error", labels=["job", "kind"])
        for job in jobs:
            if not job.ended:
                seconds.add_metric([job.id, job.kind], job.seconds)
                if job.best:
                    error.add_metric([job.id, job.kind], job.best.error)
        yield from (seconds, error)
