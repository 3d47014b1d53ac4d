"""How `panewatch up` starts a server again, and keeps its log and its history."""

import shlex

from panewatch.stack.addresses import read_statuses
from panewatch.stack.backoff import HEALTHY_SECONDS, Backoff
from panewatch.stack.log import MAX_BYTES, ServerLog
from tests.deploy.support import Up, real, server_process, write_script, write_stand_in
from tests.support.exporter import Scrape, fetch
from tests.support.waiting import until


def metric(up, name, server):
    return Scrape(fetch(f"{up.url('exporter')}/metrics")[1]).value(f"panewatch_server_{name}", server=server)


def test_a_server_that_cannot_start_or_dies_is_tried_again_and_each_is_said_once(home):
    up = Up(home, "alertmanager")
    obstacle = up.state / "stack/alertmanager/config"
    obstacle.parent.mkdir(parents=True)
    obstacle.touch()
    with up.start("--without", "prometheus,grafana"):
        up.line("Alertmanager cannot start")
        until(lambda: metric(up, "restarts_total", "alertmanager") >= 1, "another try")
        assert metric(up, "up", "alertmanager") == 0
        assert str(obstacle) in read_statuses(up.state)["alertmanager"].detail
        obstacle.unlink()
        up.address("Alertmanager")
        assert str(obstacle) in up.line("Alertmanager cannot start")

        restarts, log = metric(up, "restarts_total", "alertmanager"), up.state / "stack/alertmanager/log"
        first_run = log.read_text()
        server_process(up, "alert").kill()
        assert "(signal 9), so no pages" in up.line("Alertmanager stopped")
        until(lambda: metric(up, "up", "alertmanager") == 1, "its return", 90)
        assert metric(up, "restarts_total", "alertmanager") == restarts + 1
        assert first_run and log.read_text().startswith(first_run) and log.read_text() != first_run

        server_process(up, "alert").suspend()
        until(lambda: metric(up, "up", "alertmanager") == 0, "its silence", 90)
        server_process(up, "alert").resume()


def test_the_delay_doubles_up_to_a_minute_and_only_a_healthy_spell_resets_it():
    failures, delays = Backoff(), []
    for _ in range(8):
        failures.add("signal 9")
        failures.note_running(HEALTHY_SECONDS - 1)
        delays.append(failures.delay)
    assert delays == [1, 2, 4, 8, 16, 32, 60, 60]
    failures.note_running(HEALTHY_SECONDS)
    failures.add("signal 9")
    assert failures.delay == 1


def test_a_server_that_keeps_falling_is_soon_no_news_until_its_cause_changes_or_it_lasts():
    failures = Backoff()
    news = [(failures.add(f"ts={second} out of memory"), failures.note_running(1)) for second in range(4)]
    assert news == [(True, True), (True, False), (False, False), (False, False)]
    assert [failures.add(cause) for cause in ("no space", "no space", "other", "yet other")] == [
        True,
        False,
        True,
        False,
    ]
    assert [failures.note_running(HEALTHY_SECONDS) for _ in range(2)] == [True, False]
    assert (failures.add("no space"), failures.note_running(1)) == (True, True)


def test_a_log_is_bounded_and_keeps_its_end(home):
    log = ServerLog(home)
    for number in range(100):
        log.write(f"{number:<65535}\n".encode())
    assert {file.name: file.stat().st_size <= MAX_BYTES for file in home.glob("log*")} == {"log": True, "log.1": True}
    kept = [int(line) for name in ("log.1", "log") for line in (home / name).read_text().splitlines()]
    assert len(kept) > MAX_BYTES // 65536 and kept == list(range(100 - len(kept), 100))


def test_the_cause_is_known_though_the_disk_is_full(home):
    log = ServerLog(home)
    log.file.symlink_to("/dev/full")
    log.write(b'level=error msg="Opening storage failed" err="no space left on device"\n')
    assert log.last_error() == "no space left on device"


def test_history_from_prometheus_3_is_kept_from_one_too_old_to_read_it(home):
    up = Up(home)
    write_stand_in(up.bin / "prometheus", "prometheus_3")
    with up.start():
        up.address("Prometheus")
    data = up.state / "stack/prometheus/data"
    before = sorted(data.iterdir())

    version = '[ "$1" = --version ] && echo "prometheus, version 2.54.1" && exit'
    write_script(up.bin / "prometheus", f'{version}\nexec {shlex.quote(real("prometheus"))} "$@"')
    with up.start():
        up.address("Prometheus")
        assert up.api("status/flags")["storage.tsdb.path"] == f"{data}-2"
        assert f"new history goes to {data}-2" in up.line("The history in")
    assert sorted(data.iterdir()) == before
