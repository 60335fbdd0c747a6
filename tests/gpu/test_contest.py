"""A contest's sustained figures, on a simulated card whose clock is exact."""

from dataclasses import dataclass

import pytest

pytest.importorskip("cupy")

from cuda_journal.gpu import contest

MICROSECOND = 1e-6


@dataclass
class Call:
    host: float  # the seconds that Python takes to queue it
    card: float  # and that the card takes to run it


@pytest.fixture
def rests(monkeypatch):
    """Fills with the share of each burst's time for which the card waited."""
    shares = []

    def burst(calls, count, head_start):
        clock = head_start
        for queued in range(1, count + 1):
            clock = max(clock, queued * calls[0].host) + calls[0].card
        shares.append(1 - count * calls[0].card / clock)
        return (clock - head_start) / count

    def race(contenders, **_):
        return {name: calls[0].card for name, calls in contenders.items()}

    monkeypatch.setattr(contest, "burst", burst)
    monkeypatch.setattr(contest, "race", race)
    monkeypatch.setattr(contest, "timeit", lambda call, number: number * call.host)
    return shares


def against_an_equal_peer(host, card):
    ours, peer = (Call(time * MICROSECOND, card * MICROSECOND) for time in (host, 10))
    return contest.Contest("group", "case", 1, [ours], "peer", [[peer]]).run()


@pytest.mark.parametrize("host", [10, 35, 60, 95])
@pytest.mark.parametrize("card", [3, 30, 57, 1500])
def test_pythons_overhead_is_not_in_the_sustained_figure(rests, host, card):
    assert against_an_equal_peer(host, card)["sustained_ratio"] == pytest.approx(1)


@pytest.mark.parametrize(("host", "card"), [(20, 60), (60, 200), (300, 2000)])
def test_the_card_hardly_rests_between_bursts_of_longer_calls(rests, host, card):
    against_an_equal_peer(host, card)
    assert max(rests) < 0.08
