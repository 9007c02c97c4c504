"""plan_checks, and estimate_accuracy with the labels of the planned cells."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import comb

import mdpl_lite as mdpl
from mdpl_lite import estimate_accuracy, plan_checks
from mdpl_lite.trust import TrustWarning, estimate_recall

CLASSES = [0, 1, 2]
SETS = [frozenset(cell) for cell in ({1}, {0, 1}, {0})]  # 0 is predicted: outside, inside, exact


def world(rng, n=500, d=2, accuracy=(0.12, 0.58, 0.985), together=1):
    """Sets, predictions and truth. Runs of ``together`` cells are right or wrong together."""
    kinds = rng.choice(3, n * d // together, p=[0.1, 0.27, 0.63])
    wrong = rng.random(len(kinds)) > np.take(accuracy, kinds)
    kinds, wrong = (values.repeat(together).reshape(n, d) for values in (kinds, wrong))
    categories = pd.Index(SETS, dtype=object)
    S = pd.DataFrame({j: pd.Categorical.from_codes(kinds[:, j], categories) for j in range(d)})
    return S, pd.DataFrame(np.zeros((n, d), int)), pd.DataFrame(wrong.astype(int))


def covers(interval, value):
    return interval[0] - 1e-9 <= value <= interval[1] + 1e-9


@pytest.fixture(scope="module")
def table():
    return world(np.random.default_rng(0))


def test_the_estimate_is_unbiased_over_every_possible_plan():
    S, Y = [{0, 1}] * 4 + [{0}] * 3 + [{1}] * 2, np.array([0, 1, 1, 0, 0, 0, 1, 1, 0])
    estimates = []
    for plan in product(combinations(range(4), 2), combinations(range(4, 7), 2), [[7], [8]]):
        checked = np.where(np.isin(range(9), np.concatenate(plan)), Y, np.nan)
        estimates.append(estimate_accuracy(S, [0] * 9, checked=checked).estimate)
    assert np.mean(estimates) == pytest.approx(np.mean(Y == 0))


@pytest.mark.parametrize("right", [0, 3, 11, 12])
def test_one_kind_of_cell_gets_the_classical_exact_limits(right):
    checked = [0] * right + [1] * (12 - right) + [None] * 68
    result = estimate_accuracy([{0, 1}] * 80, [0] * 80, checked=checked)
    assert result.interval == pytest.approx(tuple(stats.binomtest(right, 12).proportion_ci()))
    # For these rows the exact limits are hypergeometric, and move in steps of one cell.
    law = stats.hypergeom(80, np.arange(81), 12)
    plausible = np.flatnonzero((law.cdf(right) > 0.025) & (law.sf(right - 1) > 0.025))
    assert np.multiply(result.interval_on_these_rows, 80) == pytest.approx(
        plausible[[0, -1]], abs=1
    )


@pytest.mark.parametrize("n_checks", [(3, 7, 6), (2, 5, 4)])
def test_coverage_computed_exactly_for_any_accuracy_of_the_three_kinds(n_checks):
    sizes = np.array([90, 270, 640])
    strata, place = np.repeat(range(3), sizes), np.concatenate([range(size) for size in sizes])
    S = pd.Series(pd.Categorical.from_codes(strata, pd.Index(SETS, dtype=object)))
    outcomes, limits = np.array(list(product(*(range(n + 1) for n in n_checks)))), []
    for hits in outcomes:
        checked = np.where(place < np.take(n_checks, strata), place >= hits[strata], np.nan)
        limits.append(estimate_accuracy(S, 0 * strata, checked=checked).interval_on_these_rows)
    (low, high), coverages = np.transpose(limits), []
    for right in (np.random.default_rng(0).beta(0.3, 0.3, (1000, 3)) * sizes).round():
        ways = comb(right, outcomes) * comb(sizes - right, n_checks - outcomes)
        chances, accuracy = (ways / comb(sizes, n_checks)).prod(axis=1), right.sum() / 1000
        coverages.append(chances[(low <= accuracy + 1e-9) & (accuracy - 1e-9 <= high)].sum())
    assert min(coverages) >= 0.95


@pytest.mark.filterwarnings("ignore:No check stands")
@pytest.mark.parametrize("drawn", ["planned", "cells", "rows", "groups", "one column"])
def test_both_intervals_cover_when_mistakes_come_in_groups(drawn):
    rng, groups, hits = np.random.default_rng(1), np.arange(400) // 4, []
    for _ in range(100):
        S, predicted, Y = world(rng, 400, together=8)
        plan = {
            "cells": rng.permutation(800).reshape(400, 2) < 96,
            "rows": np.tile(rng.permutation(400)[:, None] < 48, 2),
            "groups": np.tile(rng.permutation(100)[groups, None] < 24, 2),
            "one column": (rng.permutation(400)[:, None] < 96) & [True, False],
        }.get(drawn)
        plan = plan_checks(S, predicted, random_state=rng) if plan is None else plan
        result = estimate_accuracy(S, predicted, checked=Y.where(plan), groups=groups)
        on_new_rows = np.dot([0.1, 0.27, 0.63], [0.12, 0.58, 0.985])
        on_these = 1 - Y.to_numpy().mean()
        hits += [
            [covers(result.interval, on_new_rows), covers(result.interval_on_these_rows, on_these)]
        ]
    assert np.mean(hits, axis=0).min() >= 0.94


def test_checking_whole_groups_tells_less_than_as_many_single_cells():
    S, predicted, Y = world(np.random.default_rng(0), 800, together=8)
    groups = np.arange(800) // 4
    checked = Y.where(np.tile(groups[:, None] < 25, 2))
    grouped, by_row = (
        np.ptp(estimate_accuracy(S, predicted, checked=checked, groups=g).interval_on_these_rows)
        for g in (groups, None)
    )
    assert grouped > 1.5 * by_row


def test_groups_widen_a_planned_check_a_little():
    S, predicted, Y = world(np.random.default_rng(0), 800, together=8)
    checked = Y.where(plan_checks(S, predicted))
    plain = estimate_accuracy(S, predicted, checked=checked)
    grouped = estimate_accuracy(S, predicted, checked=checked, groups=np.arange(800) // 4)
    assert 1 < np.ptp(grouped.interval) / np.ptp(plain.interval) < 1.5


def test_checking_everything_gives_the_accuracy(table):
    S, predicted, Y = table
    result = estimate_accuracy(S, predicted, checked=Y)
    assert result.interval_on_these_rows == pytest.approx(
        (mdpl.hamming_accuracy(Y, predicted),) * 2
    )
    for j, part in result.by_dimension.items():
        assert part.estimate == pytest.approx(mdpl.hamming_accuracy(Y[j], predicted[j]))
    assert result.n_sets_missed == sum(y not in s for j in S for s, y in zip(S[j], Y[j])) > 0


def test_a_dimension_without_checks_gets_no_estimate(table):
    S, predicted, Y = table
    checked = Y.loc[:99, [0]].reindex_like(Y)
    with pytest.warns(TrustWarning, match="No check stands for 50% .* dimension 1"):
        result = estimate_accuracy(S, predicted, checked=checked)
    assert np.isnan(result.by_dimension[1].estimate) and result.by_dimension[1].interval == (0, 1)


def test_vouching_narrows_the_interval_and_misleads_if_sets_are_wrong():
    results = {}
    for name, accuracy in {"sound": (0, 0.6, 1), "wrong": (0, 0.6, 0.7)}.items():
        S, predicted, Y = world(np.random.default_rng(0), 2000, accuracy=accuracy)
        for vouch in (False, True):
            checked = Y.where(plan_checks(S, predicted, sets_hold_truth=vouch))
            result = estimate_accuracy(S, predicted, checked=checked, sets_hold_truth=vouch)
            results[name, vouch] = result.interval
            is_misled = name == "wrong" and vouch
            assert covers(result.interval, 1 - Y.to_numpy().mean()) != is_misled
    assert np.ptp(results["sound", True]) < 0.6 * np.ptp(results["sound", False])
    with pytest.warns(TrustWarning, match="sets_hold_truth is contradicted"):
        estimate_accuracy(S, predicted, checked=Y, sets_hold_truth=True)


def test_a_plan_has_the_form_of_the_sets_and_grows_with_n(table):
    S, predicted = (part.set_axis(range(7, 507)).add_prefix("d") for part in table[:2])
    small, large = plan_checks(S, predicted, 30), plan_checks(S, predicted[["d1", "d0"]], 100)
    assert small.index.equals(S.index) and list(small) == list(S) and (small.dtypes == "bool").all()
    assert (small.sum().sum(), large.sum().sum()) == (30, 100) and (small <= large).all(axis=None)
    assert not small.equals(plan_checks(S, predicted, 30, random_state=1))
    assert plan_checks(S["d0"].tolist(), [0] * 500).shape == (500,)
    vouched = plan_checks(S, predicted, 10**6, sets_hold_truth=True)
    assert vouched.equals(S.astype(object).map(len) == 2)


def test_a_changed_prediction_changes_little_of_the_plan(table):
    S, predicted, _ = table
    changed = predicted.copy()
    changed[:3] = 1
    assert (plan_checks(S, predicted) & plan_checks(S, changed)).sum().sum() >= 95


def test_each_cell_of_a_kind_is_as_likely_to_be_planned():
    S = [{0, 1}] * 6 + [0] * 6
    counts = sum(plan_checks(S, [0] * 12, 5, random_state=seed) for seed in range(300))
    assert stats.chisquare(counts[:6]).pvalue > 0.01 and stats.chisquare(counts[6:]).pvalue > 0.01
    assert counts[:6].sum() > counts[6:].sum()


@pytest.mark.parametrize("vouch", [False, True])
def test_a_plan_for_a_width_gives_about_that_width(vouch):
    accuracy = (0, 0.58, 1) if vouch else (0.12, 0.58, 0.96)
    S, predicted, Y = world(np.random.default_rng(0), 3000, accuracy=accuracy)
    checked = Y.where(plan_checks(S, predicted, width=0.08, sets_hold_truth=vouch))
    result = estimate_accuracy(S, predicted, checked=checked, sets_hold_truth=vouch)
    assert np.ptp(result.interval) == pytest.approx(0.08, abs=0.015)
    with pytest.raises(ValueError, match="needs more rows"):
        plan_checks(S, predicted, width=0.005)


def test_a_width_that_checking_every_cell_gives_is_not_refused():
    S, predicted, Y = world(np.random.default_rng(0), 1000)
    groups = np.arange(1000) // 10
    width = np.ptp(estimate_accuracy(S, predicted, checked=Y, groups=groups).interval)
    assert 500 < plan_checks(S, predicted, width=1.5 * width, groups=groups).sum().sum() <= 2000


def test_mistakes_in_the_tables_are_named(table):
    S, predicted, Y = table
    plan = plan_checks(S, predicted)
    checked = Y.where(plan)
    for wrong, message in [
        (checked[:50], "checked has 50 rows.*reindex"),
        (checked[[0]], "columns"),
        (checked[::-1], "different indexes"),
        (plan, "like a plan"),
        (checked.replace(1, 9), "9.0 in row .* no class of"),
        (checked * np.nan, "Too few checks"),
        (S, "checked labels need one label in each cell, but row"),
    ]:
        with pytest.raises(ValueError, match=message):
            estimate_accuracy(S, predicted, checked=wrong)
    with pytest.raises(ValueError, match="Too few checks: .* needs 3"):
        plan_checks(S, predicted, 2)
    with pytest.raises(ValueError, match="predicted.loc"):
        plan_checks(S, predicted[::-1])
    with pytest.raises(ValueError, match="one value for each of 500 rows"):
        estimate_accuracy(S, predicted, checked=checked, groups=[1, 2])
    with pytest.warns(UserWarning, match="different indexes"):
        plan_checks(S[::-1], predicted)
    with pytest.warns(UserWarning, match="different indexes"):
        plan_checks(S[1:51], predicted[51:101])


def test_a_true_label_that_no_set_lists_can_be_declared():
    S, checked = [{"a", "b"}] * 4, ["a", "c", None, None]
    with pytest.raises(ValueError, match="list it in classes="):
        estimate_accuracy(S, ["a"] * 4, checked=checked)
    assert estimate_accuracy(S, ["a"] * 4, list("abc"), checked=checked).n_sets_missed == 1


def test_recall_bounds_are_the_extremes_over_all_possible_truths():
    S, predicted = (
        [{0}, {0, 1}, {1, 2}, {0, 1, 2}, {1}, {2}, {0, 2}],
        np.array([0, 1, 1, 0, 2, 2, 0]),
    )
    truths = np.array(list(product(*S)))
    for _, row in estimate_recall(S, predicted).iterrows():
        members = truths == row["class"]
        recalls = (members & (predicted == row["class"])).sum(axis=1) / members.sum(axis=1)
        assert (row["lower"], row["upper"]) == pytest.approx((recalls.min(), recalls.max()))


def test_recall_from_checks_covers_the_true_recall():
    rng = np.random.default_rng(0)
    Y = rng.choice(3, 600, p=[0.6, 0.3, 0.1])
    predicted = np.where(rng.random(600) < 0.7, Y, 0)
    S = mdpl.make_candidates(Y, 1.6, random_state=0, noise=0.05)
    recalls = np.array([np.mean(predicted[a == Y] == a) for a in CLASSES])
    exact = estimate_recall(S, predicted, checked=Y)
    assert np.allclose(exact[["estimate", "low", "high"]].T, recalls)
    hits = []
    for seed in range(40):
        checked = np.where(plan_checks(S, predicted, random_state=seed), Y, np.nan)
        found = estimate_recall(S, predicted, checked=checked)
        hits.append((found["low"] <= recalls) & (recalls <= found["high"]))
    assert np.mean(hits, axis=0).min() >= 0.94
