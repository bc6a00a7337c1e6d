"""On a simulated machine, whose clock advances only as it runs kernels."""

import math

import numpy as np
import pytest

from cllab.tools.bench.sampling import race, screen, until_stable


class Machine:
    """`noise` scales jitter, a slow drift, and rare long interruptions."""

    def __init__(self, seed=0, noise=0.0):
        self.rng = np.random.default_rng(seed)
        self.noise = noise
        self.now = 0.0

    def clock(self):
        return self.now

    def run(self, seconds):
        jitter, drift = self.rng.normal(), 3 * math.sin(self.now * 20)
        interruption = 30 * (self.rng.random() < 0.05)
        seconds *= math.exp(self.noise * (jitter + drift + interruption))
        self.now += seconds
        return seconds


class Kernel:
    def __init__(self, machine, seconds):
        self.machine, self.seconds, self.runs = machine, seconds, 0

    def sample(self):
        self.runs += 1
        return self.machine.run(self.seconds)


def verdicts(times, seed=0, noise=0.05):
    machine = Machine(seed, noise)
    standings = race([Kernel(machine, each) for each in times], 2, machine.clock)
    return [each.verdict for each in standings]


def test_a_steady_kernel_is_measured_briefly_and_a_noisy_one_for_longer():
    runs = []
    for noise in (0.001, 0.05):
        machine = Machine(noise=noise)
        kernel = Kernel(machine, 0.01)
        result = until_stable(kernel, machine.clock)
        assert result.low <= 0.01 * (1 + 3 * noise) and result.high >= 0.01 * (1 - 3 * noise)
        assert machine.now < 1.6
        runs.append(kernel.runs)
    assert runs[0] < 20 and runs[1] > 100


def test_a_very_slow_kernel_runs_three_times():
    machine = Machine()
    kernel = Kernel(machine, 20)
    assert (until_stable(kernel, machine.clock).median, kernel.runs) == (20, 3)


@pytest.mark.parametrize("noise", [0.002, 0.05])
def test_twins_show_no_difference(noise):
    assert sum("slower" in verdicts([1e-3, 1e-3], seed, noise) for seed in range(100)) <= 1


def test_a_tenth_is_found_through_noise_and_drift():
    found = [verdicts([1.1e-3, 1e-3], seed) == ["slower", "fastest"] for seed in range(50)]
    assert sum(found) >= 47


def test_a_hundredth_is_no_difference_however_exact_the_clock():
    assert verdicts([1.01e-3, 1e-3], noise=0) == ["no difference", "fastest"]


def test_a_clear_loser_leaves_the_race_early():
    machine = Machine(noise=0.05)
    standings = race([Kernel(machine, each) for each in (1e-3, 1e-3, 1e-2)], 2, machine.clock)
    assert [each.runs for each in standings] == [60, 60, 3]
    assert standings[2].ratio.median == pytest.approx(10, rel=0.4)


@pytest.mark.parametrize(("seconds", "rounds"), [(4, 1), (2.5, 2), (1.7, 3), (1, 3)])
def test_the_further_behind_the_sooner_dropped(seconds, rounds):
    machine = Machine()
    kernel = Kernel(machine, seconds)
    assert screen(kernel, [], lambda: 1, 0.03, machine.clock).median == seconds
    assert kernel.runs == rounds


def test_one_disturbed_launch_does_not_drop_a_short_kernel():
    machine = Machine()
    assert screen(Kernel(machine, 1e-3), [0.02], lambda: 1e-3, 0.03, machine.clock).low == 1e-3
