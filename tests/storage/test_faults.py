"""Whatever a store does, the batches are a local run's, or the error names object and cause."""

import contextlib
import dataclasses
import itertools
import random
import re
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

import pytest

import feedline as fl
from servers import Fault
from stored_sets import BY_NAME, SETS, digests, side_by_side, write_sets

# So long that a test which sits it out cannot be mistaken for one on a busy machine.
PATIENT = {"timeout_s": 60, "retries": 0}
PROMPT_S = 20
LONE = random.Random(0).randbytes(30_000)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_sets(tmp_path_factory.mktemp("sets"))


@pytest.fixture(scope="module")
def clean(root):
    return {each.name: each.epoch(root) for each in SETS}


@pytest.fixture(scope="module")
def url(seaweed, root):
    return seaweed.put_folder(root)


@pytest.fixture(scope="module")
def path(nginx, root):
    return f"/{nginx.publish(root)}"


@pytest.fixture
def lone(s3):
    """An object that no request of an earlier test can be for, on its way to the proxy."""
    s3.put(url := f"{s3.new_prefix()}/lone", LONE)
    return url


@pytest.fixture(autouse=True)
def _no_index_yet(clean, tmp_path, monkeypatch):
    """So that listings, headers and footers meet the faults too."""
    monkeypatch.setenv("FEEDLINE_CACHE", str(tmp_path / "indexes"))


def for_each_set(fault):
    return [dataclasses.replace(fault, path=each.name) for each in SETS]


def for_each_victim(fault):
    return [dataclasses.replace(fault, path=f"{each.name}/{each.victim}$") for each in SETS]


def have_all_been_hit(traffic):
    return all(traffic.to(each.name).faults for each in SETS)


def until_failure(loader):
    """The batches before the error, and its text."""
    batches = []
    with contextlib.closing(loader), pytest.raises(fl.StorageError) as caught:
        batches.extend(loader)
    return digests(batches), str(caught.value)


def all_text(error):
    return "".join(traceback.format_exception(error)) + repr(error)


@pytest.mark.parametrize(
    "fault",
    [
        Fault("delay", every=2, seconds=0.05),
        Fault("reset", every=4),
        Fault("reset", every=2, body_share=0.5),
        Fault("short_body", every=4),
        Fault("short_body", every=2, body_share=0.5),
        Fault("stall", every=7),
        Fault("stall", every=7, body_share=0.5),
        Fault("refuse", every=4, status=429, retry_after_s=0),
        Fault("refuse", every=4, status=503),
    ],
    ids=lambda fault: f"{fault.kind}-{fault.body_share}-{fault.status}",
)
def test_faults_that_pass_change_no_batch(s3_proxy, url, clean, fault):
    s3_proxy.inject(*for_each_set(fault))
    storage = fl.Storage(timeout_s=0.2 if fault.kind == "stall" else None, hedge=False)
    assert side_by_side(lambda each: each.epoch(url, storage)) == clean
    assert have_all_been_hit(s3_proxy.traffic())
    assert (storage.stats().retries > 0) == (fault.kind != "delay")


def test_a_web_server_with_every_fault_at_once(nginx_proxy, path, clean):
    nginx_proxy.inject(
        Fault("reset", share=0.05),
        Fault("stall", share=0.03, body_share=0.9),
        Fault("refuse", share=0.05, status=500),
        Fault("short_body", share=0.1, body_share=0.3),
        Fault("ignore_range", share=0.3),
    )
    storage = fl.Storage(timeout_s=0.2)
    assert side_by_side(lambda each: each.epoch(nginx_proxy.url + path, storage)) == clean
    assert len({each.fault for each in nginx_proxy.traffic().exchanges} - {None}) == 5


def test_a_server_that_ignores_ranges(nginx, path, clean):
    nginx.clear()
    assert side_by_side(lambda each: each.epoch(nginx.no_ranges_url + path)) == clean
    assert {each.status for each in nginx.traffic().to("tars/1").exchanges if each.range} == {200}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault("reset"), "reset by peer"),
        (Fault("short_body", body_share=0), "bytes remaining|bytes missing"),
        (Fault("stall", body_share=0), "timed out"),
        (Fault("refuse", status=429), "429"),
        (Fault("refuse", status=503), r"503 \(SlowDown\)"),
        (Fault("refuse", status=404), "does not exist"),
    ],
    ids=lambda value: value.kind if isinstance(value, Fault) else value.split()[0][:6],
)
def test_a_fault_that_lasts_is_named_and_loses_no_batch(s3_proxy, url, clean, fault, cause):
    storage = fl.Storage(retries=1, timeout_s=1 if fault.kind == "stall" else None, hedge=False)
    loaders = side_by_side(lambda each: each.loader(url, storage))
    s3_proxy.inject(*for_each_victim(fault))

    def fail(each):
        batches, message = until_failure(loaders[each.name])
        assert re.search(f"{url}/{each.name}/{each.victim}.*({cause})", message)
        return batches

    def resume(each):
        loader = each.loader(url)
        loader.load_state_dict(loaders[each.name].state_dict())
        return before[each.name] + digests(loader)

    before = side_by_side(fail)
    s3_proxy.inject()
    assert side_by_side(resume) == clean


def test_skipping_does_not_hide_an_outage(s3_proxy, url):
    storage = fl.Storage(retries=0)
    loaders = side_by_side(lambda each: each.loader(url, storage, on_error="skip"))
    s3_proxy.inject(Fault("refuse"))

    def fail(each):
        loader = loaders[each.name]
        with (
            contextlib.closing(loader),
            pytest.raises(fl.Error, match=f"(?s){url}/{each.name}/.*503"),
        ):
            next(iter(loader))

    side_by_side(fail)


def test_a_restart_of_the_server_in_mid_epoch(s3, url, clean):
    storages = {each.name: fl.Storage(concurrency=1) for each in SETS}
    passes = {
        each.name: iter(each.loader(url, storages[each.name], prefetch_bytes=0)) for each in SETS
    }
    first = {name: digests([next(each)]) for name, each in passes.items()}
    s3.stop()
    with ThreadPoolExecutor(1) as pool:
        starting = pool.submit(s3.start)
        found = side_by_side(lambda each: first[each.name] + digests(passes[each.name]))
        starting.result()
    assert found == clean
    assert [name for name, each in storages.items() if not each.stats().retries] == []


def test_a_broken_body_goes_on_where_it_broke(s3_proxy, lone):
    s3_proxy.inject(Fault("short_body", "lone", body_share=0.5, times=3))
    storage = fl.Storage(retries=1, hedge=False)
    assert storage.read(lone) == LONE
    traffic = s3_proxy.traffic().to("lone")
    assert (traffic.requests, traffic.body_bytes) == (4, len(LONE))


def test_a_server_gets_the_pause_that_it_asks_for(s3_proxy, lone):
    s3_proxy.inject(Fault("refuse", "lone", status=429, retry_after_s=1, times=1))
    fl.Storage().read(lone)
    refused, repeated = s3_proxy.traffic().to("lone").exchanges
    assert repeated.started_s - refused.started_s >= 1


def test_pauses_grow_and_the_tries_are_counted(s3_proxy, lone):
    s3_proxy.inject(Fault("refuse"))
    with pytest.raises(fl.StorageError, match="4 tries"):
        fl.Storage(retries=3).read(lone)
    starts = [each.started_s for each in s3_proxy.traffic().to("lone").exchanges]
    pauses = [after - before for before, after in itertools.pairwise(starts)]
    assert all(pause >= least for pause, least in zip(pauses, (0.05, 0.1, 0.2), strict=True))


@pytest.mark.parametrize("hedge", [True, False])
def test_a_slow_tail_is_hedged(s3_proxy, url, clean, hedge):
    slow_s = 50 if hedge else 0.3
    s3_proxy.inject(Fault("delay", path=r"/[12]7\.jpg", seconds=slow_s, times=1))
    storage = fl.Storage(hedge=hedge, **PATIENT)
    assert BY_NAME["loose"].epoch(url, storage) == clean["loose"]
    stats = storage.stats()
    assert (s3_proxy.traffic().faults, stats.retries) == (1, 0)
    assert (stats.hedges > 0, stats.latency_max_s < 0.9 * slow_s) == (hedge, hedge)


def test_an_object_that_changes_in_mid_epoch_is_never_mixed_with_the_old(
    s3, s3_proxy, root, url, clean
):
    storage = fl.Storage(timeout_s=0.3, hedge=False)
    loaders = side_by_side(lambda each: each.loader(url, storage))
    victims = [f"{each.name}/{each.victim}" for each in SETS]
    # Each reader has a part of the old bytes, and waits for the rest.
    s3_proxy.inject(
        *for_each_victim(Fault("stall", body_share=0.5, times=1)), *for_each_victim(Fault("stall"))
    )
    with contextlib.ExitStack() as stack:
        for victim in victims:
            stack.callback(s3.put, f"{url}/{victim}", (root / victim).read_bytes())
        pool = stack.enter_context(ThreadPoolExecutor(1))
        reading = pool.submit(side_by_side, lambda each: until_failure(loaders[each.name]))
        s3_proxy.wait_until(
            lambda seen: all(
                any(x.fault and x.status for x in seen.to(v).exchanges) for v in victims
            )
        )
        for victim in victims:
            s3.put(f"{url}/{victim}", random.Random(0).randbytes((root / victim).stat().st_size))
        s3_proxy.inject()
        for victim, (name, (batches, message)) in zip(
            victims, reading.result().items(), strict=True
        ):
            assert f"{url}/{victim}: It has changed" in message
            assert batches == clean[name][: len(batches)]


def test_an_object_that_has_gone_is_named(s3, root, url):
    storage = fl.Storage()
    loaders = side_by_side(lambda each: each.loader(url, storage))
    for each in SETS:
        victim = f"{each.name}/{each.victim}"
        s3.delete(f"{url}/{victim}")
        try:
            assert f"{url}/{victim}: It does not exist" in until_failure(loaders[each.name])[1]
        finally:
            s3.put(f"{url}/{victim}", (root / victim).read_bytes())
    assert storage.stats().retries == 0


@pytest.mark.parametrize(
    ("variable", "code"),
    [
        ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch"),
        ("AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"),
    ],
)
def test_wrong_credentials_fail_at_once(s3, s3_proxy, url, monkeypatch, variable, code):
    monkeypatch.setenv(variable, wrong := "WRONG0123456789WRONG")
    storage = fl.Storage()
    for each in SETS:
        with pytest.raises(
            fl.StorageError, match=f"{url}/{each.name}.*{code}.*credentials"
        ) as caught:
            each.epoch(url, storage)
        assert not any(
            word in all_text(caught.value) for word in (wrong, s3.secret_key, "Signature=")
        )
    targets = [each.target for each in s3_proxy.traffic().exchanges if each.status == 403]
    assert (storage.stats().retries, len(targets)) == (0, len(set(targets)))


def test_no_message_holds_a_password_or_a_signature(s3, s3_proxy, url, caplog):
    signed = s3.presign(f"{url}/tars/1.tar", s3_proxy.url)
    (signature,) = parse_qs(urlsplit(signed).query)["X-Amz-Signature"]
    with_password = signed.replace("://", "://user:hunter2@")
    storage = fl.Storage(retries=0)
    source = fl.webdataset(signed, storage=storage)
    attempts = (
        lambda: list(fl.Loader(source, {"image": fl.Image("jpg")}, 1)),
        lambda: fl.parquet(signed, storage=storage),
        lambda: fl.webdataset(with_password, storage=storage),
    )
    for fault in Fault("reset"), Fault("refuse"), Fault("refuse", status=403):
        s3_proxy.inject(fault)
        for attempt in attempts:
            with pytest.raises(fl.StorageError, match=r"tars/1\.tar") as caught:
                attempt()
            text = all_text(caught.value) + caplog.text
            assert not any(word in text for word in (signature, s3.access_key, "hunter2"))


def test_tls_is_verified(nginx, path, clean):
    trusting = fl.Storage(ca_file=nginx.ca_file)
    assert side_by_side(lambda each: each.epoch(nginx.tls_url + path, trusting)) == clean

    # The connections that were verified above must not serve these.
    nginx.clear()
    other_name = nginx.tls_url.replace("127.0.0.1", "localhost")
    for address, storage in (nginx.tls_url, fl.Storage()), (other_name, trusting):
        storage.reset_stats()
        for each in SETS:
            with pytest.raises(fl.StorageError, match=f"{address}{path}/{each.name}.*not trusted"):
                each.epoch(address + path, storage)
        assert storage.stats().retries == 0
    assert nginx.traffic().requests == 0


@contextlib.contextmanager
def promptly():
    started = time.monotonic()
    yield
    assert time.monotonic() - started < PROMPT_S


def interrupt(work, proxy, fault):
    """Presses Ctrl-C once the fault has struck."""

    def press():
        proxy.wait_until(lambda traffic: traffic.faults)
        time.sleep(0.02)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    proxy.clear()
    proxy.inject(fault)
    # A test run that a script starts in the background inherits an ignored SIGINT.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with promptly(), pytest.raises(KeyboardInterrupt):
            threading.Thread(target=press, daemon=True).start()
            work()
    finally:
        signal.signal(signal.SIGINT, handler)


@pytest.mark.parametrize("each", SETS, ids=BY_NAME)
def test_ctrl_c_and_close_do_not_wait_for_a_stall(s3_proxy, url, each):
    storage = fl.Storage(**PATIENT)
    interrupt(lambda: each.open(url, storage), s3_proxy, Fault("stall", each.name))
    s3_proxy.clear()
    loader = each.loader(url, storage)
    interrupt(lambda: list(loader), s3_proxy, Fault("stall", each.name, body_share=0.5))
    with promptly():
        loader.close()


def test_ctrl_c_does_not_wait_for_a_pause(s3_proxy, url):
    fault = Fault("refuse", "rows", retry_after_s=60)
    interrupt(lambda: fl.Storage().read(f"{url}/listed/rows.jsonl"), s3_proxy, fault)


def test_a_job_ends_while_its_readers_are_stalled(s3_proxy, url):
    script = (
        "import signal, sys, feedline as fl\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "source = fl.folder(sys.argv[1], storage=fl.Storage(timeout_s=600))\n"
        "list(fl.Loader(source, {'image': fl.Image('file')}, 4))"
    )
    s3_proxy.inject(Fault("stall", path=r"loose/.*\.jpg"))
    command = [sys.executable, "-c", script, f"{url}/loose"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            s3_proxy.wait_until(lambda traffic: traffic.faults)
            process.send_signal(signal.SIGINT)
            assert process.wait(PROMPT_S) == -signal.SIGINT
        finally:
            process.kill()
        assert process.stderr.read().endswith(b"KeyboardInterrupt\n")
