import threading
import time

import httpx
from prometheus_client.parser import text_string_to_metric_families

from spamd.store import outgoing_spam
from spamd.web import monitoring
from tests.support import free_port, mail, wait_until
from tests.web.rows import BOB, hold


def samples(answer):
    families = text_string_to_metric_families(answer.raise_for_status().text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def client_of(site, token):
    origin, headers = f"http://127.0.0.1:{site.ports['web']}", {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=origin, headers=headers, timeout=60, trust_env=False)


def test_the_daemon_counts_mail_logs_no_secret_and_answers_without_its_database(site):
    site.start()
    token, link = site.run("token").strip(), site.run("link", BOB).strip()
    with client_of(site, token) as client:
        site.send(mail("Hello"))
        assert client.get(link).status_code == 200
        wait_until(lambda: samples(client.get("/metrics"))["spamd_scan_seconds_count",] == 1)
        assert samples(client.get("/metrics"))["spamd_verdicts_total", "deliver", "ham"] == 1
    site.stop()

    site.env["SPAMD_DATABASE_URL"] = f"postgresql://spamd@127.0.0.1:{free_port()}/down"
    with client_of(site.start(), token) as client:
        assert client.get("/health", headers={"Authorization": ""}).text == "ok\n"
        assert samples(client.get("/metrics"))["spamd_database_up",] == 0
        assert client.get("/metrics", headers={"Authorization": "Bearer guess"}).is_error
        assert client.post("/api/check", content=mail("Hello")).json()["verdict"] == "ham"
        page = client.get(link)
        assert page.status_code == 503
        assert "postgresql" not in page.text
    assert token not in site.log
    assert link.split("/")[-2] not in site.log


def test_the_health_check_fails_and_says_no_more_when_a_listener_is_silent(web):
    answer = web.stranger().get("/health")
    assert (answer.status_code, answer.text) == (503, "failing\n")


def test_metrics_show_untold_mail_reports_and_errors(web):
    assert ("spamd_last_report_age_seconds",) not in samples(web.api().get("/metrics"))
    hold(web.node, mail("Hello"), BOB)
    web.api(BOB).post("/api/mark?label=spam", content=mail("Offer"))
    web.counters.count_fault("hold")
    found = samples(web.api().get("/metrics"))
    assert found["spamd_held_untold_messages",] == found["spamd_errors_total", "hold"] == 1
    assert found["spamd_learner_lag_labels",] == 0
    assert 0 <= found["spamd_last_report_age_seconds",] < 600


def test_metrics_do_not_wait_for_a_database_that_hangs(web, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(monitoring, "DATABASE_SECONDS", 0.01)
    monkeypatch.setattr(monitoring, "status", lambda _: over.wait())
    try:
        assert samples(web.api().get("/metrics"))["spamd_database_up",] == 0
    finally:
        over.set()


def test_metrics_name_an_account_that_sends_a_burst_of_spam(web):
    outgoing_spam.add(web.node.database, [(BOB, 1)] * 10 + [("ann@example.com", 2)], time.time())
    found = samples(web.api().get("/metrics"))
    assert (found["spamd_outgoing_spam_accounts",], found["spamd_outgoing_spam_messages", BOB]) == (1, 10)
