"""The channel to a worker, whichever way each message travels."""

import faulthandler
import logging
import random
import sys
import time

import numpy as np
import psutil
import pytest

from cllab.runtime.batching import pack_commands
from cllab.runtime.printed import MAX_OUTPUT_BYTES
from cllab.runtime.protocol import KILLED, DriverFault, Unresponsive
from cllab.runtime.segment import Segment
from cllab.runtime.worker.client import Worker
from cllab.runtime.worker.mailbox import CALLED, CAPACITY, KEEPS_ORDER

WILD_ACCESS = "segmentation fault|access violation"


class Notes:
    def __init__(self, transport):
        self.transport, self.numbers = transport, []

    def note(self, number, _padding=b"", pause=0, answer_bytes=0):
        self.numbers.append(number)
        if pause:
            time.sleep(pause)
        return number, bytes(answer_bytes)

    def noted(self):
        return self.numbers

    def flush(self):
        pass

    def shout(self):
        print("a" * MAX_OUTPUT_BYTES, end="")

    def crash(self):
        faulthandler._read_null()

    def be_killed(self):
        psutil.Process().kill()

    def map(self, nbytes, key):
        self.memory = np.asarray(self.transport.receive(nbytes, key))

    def poke(self, offset):
        """Through numpy, since on Windows ctypes would catch the fault."""
        np.lib.stride_tricks.as_strided(self.memory, (2,), (offset,))[1] += 1


@pytest.fixture
def worker():
    made = Worker("tests.runtime.worker.test_client:Notes", {})
    made.call("noted")
    yield made
    made.close()


def keep_awake(worker):
    for _ in range(20):
        worker.call("flush")


@pytest.mark.parametrize("seed", range(3))
def test_every_call_arrives_once_and_in_order(worker, seed):
    rng, count, by_mail = random.Random(seed), 3000, set()
    sizes = [0] * 20 + [*range(CAPACITY - 80, CAPACITY, 8), 200_000]
    for number in range(count):
        padding, roll = bytes(rng.choice(sizes)), rng.random()
        if roll < 0.2:
            worker.post("note", number, padding)
            rng.choice([worker.send, worker.send_soon, lambda: None])()
        elif roll < 0.21:
            with pytest.raises(Unresponsive):
                worker.call("note", number, b"", 0.05, timeout=0.002)
        else:
            pause, size = 0.001 * (roll > 0.98), rng.choice(sizes)
            assert worker.call("note", number, padding, pause, size) == (number, bytes(size))
            by_mail.add(worker._transport.mailbox.words[CALLED])
        if rng.random() < 0.05:  # about when the worker goes to sleep
            time.sleep(rng.uniform(0, 0.0003))
    assert worker.call("noted") == list(range(count))
    assert (len(by_mail) > 1) == KEEPS_ORDER


def test_stop_at_any_point_of_a_call_leaves_the_channel_usable(worker):
    def call_until_stopped(number, events):
        def interrupt(frame, event, _argument):
            nonlocal events
            if event != "c_call" and "cllab" in frame.f_globals["__name__"]:
                events -= 1
                if not events:
                    raise KeyboardInterrupt

        sys.setprofile(interrupt)
        try:
            worker.call("note", number)
        except KeyboardInterrupt:
            pass
        finally:
            sys.setprofile(None)

    for point in range(1, 80):
        keep_awake(worker)
        worker.post("note", point)
        call_until_stopped(-point, point)
        assert worker.call("note", 0) == (0, b"")
    numbers = [number for number in worker.call("noted") if number]
    assert [number for number in numbers if number > 0] == list(range(1, 80))
    assert len(set(numbers)) == len(numbers)


def test_errors_output_and_death_get_through_a_busy_mailbox(worker):
    keep_awake(worker)
    with pytest.raises(TypeError):
        worker.call("note")
    keep_awake(worker)
    worker.call("shout")
    worker.drain()
    assert len(worker.stdout) == MAX_OUTPUT_BYTES
    keep_awake(worker)
    with pytest.raises(DriverFault, match=WILD_ACCESS) as caught:
        worker.call("crash")
    assert not caught.value.killed


@pytest.mark.parametrize(
    ("nbytes", "wild"), [(4096, -1), (2 << 20, 15 << 30), ((5 << 20) + 4096, -15 << 30)]
)
def test_a_segment_is_shared_whatever_its_pages_and_lies_between_fences(worker, nbytes, wild):
    segment = Segment(nbytes)
    mine = np.asarray(segment)
    worker.call("map", nbytes, worker.share(segment))
    mine[::1000] = mine[-1] = 7
    segment.use_huge_pages()
    worker.call("poke", nbytes - 1)
    expected = np.zeros(nbytes, np.uint8)
    expected[::1000], expected[-1] = 7, 8
    assert np.array_equal(mine, expected)
    with pytest.raises(DriverFault, match=WILD_ACCESS):
        worker.call("poke", wild)


def test_a_fault_says_that_the_worker_was_killed(worker):
    with pytest.raises(DriverFault, match=KILLED) as caught:
        worker.call("be_killed")
    assert caught.value.killed


def test_the_start_and_the_end_are_logged_and_no_call_is(caplog):
    with caplog.at_level(logging.DEBUG, "cllab"):
        worker = Worker("tests.runtime.worker.test_client:Notes", {})
        keep_awake(worker)
        worker.close()
    started, ended = caplog.messages
    assert started.startswith(f"worker {worker._process.pid} started")
    assert ended.startswith(f"worker {worker._process.pid} ended")


def test_only_neighbouring_unwatched_launches_of_one_queue_are_joined():
    one, two = (1, (5,), (8,), None, None), (2, (b"x",), (4,), None, None)
    gone, kept, release = lambda: None, lambda: "run", ("release", (5,))
    posts = [(7, 10, one, gone), (7, 11, two, gone), (7, 12, one, kept), (7, 13, one, gone)]
    posts += [(8, 14, one, gone)]
    calls = [*(("post", post) for post in posts), release, ("post", (8, 15, two, gone))]
    assert pack_commands(calls) == [
        ("enqueue_untimed", (7, 10, [one, two])),
        ("launch", (7, 12, *one)),
        ("enqueue_untimed", (7, 13, [one])),
        ("enqueue_untimed", (8, 14, [one])),
        release,
        ("enqueue_untimed", (8, 15, [two])),
    ]
