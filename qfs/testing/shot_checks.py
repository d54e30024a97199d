"""Checks that shots are independent draws, and that seeds govern them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import chdtri

from qfs.circuits import AnyBatch, Batch, Circuit, Result, Samples, Slot, gate
from qfs.testing.judging import FALSE_ALARM, Mismatch, NotApplicable, require, shot_slack
from qfs.testing.tester import Probe, Probes, Tester


def _coins(tester: Tester, n_rows: int, shots: int = 100) -> Iterator[AnyBatch]:
    """Equal rows of a fair coin, once for each way to sample."""
    if not tester.claims.sampled:
        raise NotApplicable("it takes no shots")
    circuit, values = Circuit(1, [gate("ry", 0, Slot(0))]), np.full((n_rows, 1), np.pi / 2)
    for measurement, takes_shots in tester.routes([0]):
        if takes_shots:
            yield tester.sampled(Batch(circuit, values, measurement), shots)


def shot_statistics(tester: Tester) -> Probes:
    """Equal rows scatter as independent shots do, and any reported variance says so."""

    def judge(batch: AnyBatch, result: Result) -> None:
        assert batch.shots is not None
        is_samples = isinstance(batch.measurement, Samples)
        heads = result.values.mean(axis=(1, 2)) if is_samples else result.values[:, 1]
        variance, freedom = heads.mean() * (1 - heads.mean()) / batch.shots, len(batch) - 1
        low, high = chdtri(freedom, [1 - FALSE_ALARM, FALSE_ALARM]) / freedom * variance
        require(
            low < heads.var(ddof=1) < high,
            f"With {batch.shots} shots they scatter by {heads.std(ddof=1):.3f}, not "
            f"{variance**0.5:.3f}. Seed once for a batch, not for each row, and draw every shot "
            "afresh.",
        )
        if is_samples and batch.shots >= 100:
            distinct = len(np.unique(result.values, axis=0))
            require(distinct == len(batch), "Some rows have the very same shots. Seed only once.")
        if not is_samples:
            reported = np.nan if result.variances is None else result.variances[:, 1].mean()
            require(
                0.7 * variance < reported < 1.4 * variance,
                f"It reports the variance {reported:.2g}, not {variance:.2g}.",
            )

    for batch in _coins(tester, 200):
        yield Probe("200 fair coins", [batch], partial(judge, batch))


def shot_order(tester: Tester) -> Probes:
    """Samples come in a random order and never repeat, so that any part of them is fair too."""

    def judge(result: Result) -> None:
        bits = result.values[:, :, 0].astype(float)
        shots, heads = bits.shape[1], bits.mean()
        spectrum = np.fft.rfft(2 * bits - 1, 2 * shots)
        products = np.fft.irfft(abs(spectrum) ** 2).sum(axis=0)
        for lag in range(1, shots - shots // 8):
            count = len(bits) * (shots - lag)
            equal, expected = (1 + products[lag] / count) / 2, heads**2 + (1 - heads) ** 2
            # Twice: neighbouring comparisons share a shot, and the coin's bias is estimated too.
            if abs(equal - expected) > 2 * shot_slack(count):
                raise Mismatch(
                    f"Shots that lie {lag} apart are equal in {equal:.0%} of cases, not "
                    f"{expected:.0%}. Shuffle shots that are made from counts, and never fill a "
                    "row with shots that it has already."
                )

    # An odd number, past the 8,192 at which many services cut a job.
    for n_rows, shots in [(30, 100), (1, 10 * tester.shots + 1)]:
        batch = next(_coins(tester, n_rows, shots))
        yield Probe(f"{batch.shots:,} shots of a fair coin", [batch], judge)


def fresh_shots(tester: Tester) -> Probes:
    """Without a seed, the same batch once more gives new shots."""

    def judge(first: Result, second: Result) -> None:
        is_new = not np.array_equal(first.values, second.values)
        require(is_new, "It gave the same shots twice. Keep no results, and fix no seed.")

    for batch in _coins(tester, 40):
        yield Probe("40 fair coins", [replace(batch, seed=None)] * 2, judge)


def seeds(tester: Tester) -> Probes:
    """One seed repeats its shots exactly, and another draws new ones."""
    if tester.seed is None:
        raise NotApplicable("it claims no seed")
    if tester.claims.journaled:
        raise NotApplicable("qfs never sends a remote or paid device one seed twice")

    def judge(first: Result, other: Result, again: Result) -> None:
        is_new = not np.array_equal(first.values, other.values)
        require(is_new, "Here two seeds gave the same shots. Use batch.seed.")
        require(
            np.array_equal(first.values, again.values),
            "Here one seed gave different shots. Use batch.seed, or claim seeded=False.",
        )

    for batch in _coins(tester, 40):
        yield Probe("40 fair coins", [batch, replace(batch, seed=tester.seed + 1), batch], judge)
