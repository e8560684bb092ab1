"""The health check and Prometheus's metrics. Both answer while the database is down."""

import asyncio
import logging
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, product

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from spamd import SpamdError
from spamd.admin.status import bursts, status, stuck, untold
from spamd.judging.verdict import Action, Category
from spamd.pipeline.counters import FAULTS, LATENCY_BUCKETS, Counters
from spamd.protocols import listeners
from spamd.protocols.probe import probe
from spamd.site import Site
from spamd.web.dependencies import ADMIN_ONLY

HEALTH = "/health"
HEALTH_SECONDS = 1.0  # an answer is reused for this long, since anybody may ask
DATABASE_SECONDS = 3.0

log = logging.getLogger("spamd")


def router(site: Site, counters: Counters) -> APIRouter:
    routes, health, metrics = APIRouter(include_in_schema=False), Health(site), Metrics(site, counters)

    @routes.api_route(HEALTH, methods=["GET", "HEAD"])
    async def check_health() -> Response:
        return PlainTextResponse("ok\n") if await health.is_good() else PlainTextResponse("failing\n", 503)

    @routes.get("/metrics", dependencies=[ADMIN_ONLY])
    async def show_metrics() -> Response:
        # Not in the pages' threads, which may all be waiting for the database.
        text = await asyncio.to_thread(generate_latest, metrics)
        return Response(text, media_type="text/plain; version=0.0.4")

    return routes


class Health:
    """Good if every mail listener answers in its protocol. Mail flows without the database."""

    def __init__(self, site: Site) -> None:
        self._listeners = listeners.configured(site.settings)
        self._turn = asyncio.Lock()
        self._problem, self._good_until = "", 0.0

    async def is_good(self) -> bool:
        async with self._turn:
            if time.monotonic() >= self._good_until:
                problem = await asyncio.to_thread(self._find_problem)
                if problem and problem != self._problem:
                    log.error("the health check fails: %s", problem)
                self._problem, self._good_until = problem, time.monotonic() + HEALTH_SECONDS
        return not self._problem

    def _find_problem(self) -> str:
        try:
            for name, address in self._listeners.items():
                probe(name, address)
        except SpamdError as error:
            return str(error)
        return ""


class Metrics(Collector):
    def __init__(self, site: Site, counters: Counters) -> None:
        self._site, self._counters = site, counters
        self._asker = ThreadPoolExecutor(1, "metrics")
        self._asked: Future[list[Metric]] | None = None

    def collect(self) -> Iterator[Metric]:
        yield from self._from_workers()
        if self._asked is None or self._asked.done():
            self._asked = self._asker.submit(self._from_database)
        try:
            gauges = self._asked.result(DATABASE_SECONDS)
        except (SpamdError, TimeoutError):
            gauges = []
        yield GaugeMetricFamily("spamd_database_up", "1 if the database answers.", bool(gauges))
        yield from gauges

    def _from_workers(self) -> Iterator[Metric]:
        total = self._counters.total
        verdicts = CounterMetricFamily("spamd_verdicts", "One per recipient.", labels=["verdict", "action"])
        for names, number in zip(product(Category, Action), total("verdicts").ravel().tolist(), strict=True):
            verdicts.add_metric(names, number)
        yield verdicts
        bounds = [*map(str, LATENCY_BUCKETS), "+Inf"]
        buckets = list(zip(bounds, accumulate(total("latency").tolist()), strict=True))
        seconds = float(total("seconds"))
        yield HistogramMetricFamily("spamd_scan_seconds", "Time to judge a message.", buckets, seconds)
        errors = CounterMetricFamily("spamd_errors", "Faults of spamd's own.", labels=["kind"])
        for kind, number in zip(FAULTS, total("faults").tolist(), strict=True):
            errors.add_metric([kind], number)
        yield errors

    def _from_database(self) -> list[Metric]:
        state, (waiting, since) = status(self._site), untold(self._site)
        sending, left = bursts(self._site), stuck(self._site)
        gauges = (
            ("model_ready", "1 once the model has learned enough.", state.ready),
            ("learner_lag_labels", "Labels that are not yet in this node's model.", state.learner_lag),
            ("last_report_age_seconds", "Since anybody reported a message.", state.last_report_age),
            ("outgoing_spam_accounts", "That have sent a burst of spam in the last day.", len(sending)),
            ("held_messages", "Held, counted once per recipient.", state.held),
            ("held_overdue_messages", "Still held an hour after they expired.", left.overdue),
            ("held_undeliverable_messages", "Held, and refused by the next hop.", left.undeliverable),
            ("failed_digests", "Mailboxes whose last digest was not delivered.", len(left.digests)),
            ("held_untold_messages", "Held, and in no digest yet.", waiting),
            ("held_untold_age_seconds", "Of the oldest of those.", time.time() - since if since else 0),
        )
        meaning = "Messages like spam in the last day, for each account that sent a burst of them."
        sent = GaugeMetricFamily("spamd_outgoing_spam_messages", meaning, labels=["account"])
        for burst in sending:
            sent.add_metric([burst.mailbox], burst.messages)
        known = (one for one in gauges if one[2] is not None)
        return [*(GaugeMetricFamily(f"spamd_{name}", meaning, value) for name, meaning, value in known), sent]
