"""Compare two methods on the same splits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from ..common.arguments import check_choice, check_number

PLACE = ["dataset", "setting", "split"]


def paired_difference(
    results: pd.DataFrame,
    first: str,
    second: str,
    *,
    by: str | Sequence[str] = ("dataset", "setting"),
    metric: str = "hamming_accuracy",
    confidence: float = 0.95,
) -> pd.DataFrame:
    """The mean of ``first`` minus ``second``, with an interval that allows for overlapping splits.

    Random splits of one data set share most of their rows, so their results are correlated and
    the usual t interval is too narrow. This uses the corrected resampled t interval: over J
    splits the variance of the mean is taken as (1/J + n_test/n_train)·s², not s²/J. Settings
    pooled into one group are first averaged within each split, since they share its rows.

    Parameters
    ----------
    results : DataFrame
        From ``run_experiment``.
    first, second : str
        Two of its methods.
    by : column name or list of them
        What to report separately; an empty list pools everything.
    metric : str
    confidence : float

    Returns
    -------
    DataFrame with the columns ``difference``, ``low`` and ``high``

    Examples
    --------
    >>> results = pd.DataFrame({
    ...     "dataset": "d", "setting": "s", "split": [0, 1, 2] * 2, "method": list("AAABBB"),
    ...     "hamming_accuracy": [0.8, 0.7, 0.9, 0.7, 0.7, 0.7], "n_train": 80, "n_test": 20})
    >>> paired_difference(results, "A", "B").round(2).to_numpy().tolist()
    [[0.1, -0.23, 0.43]]
    """
    for name in (first, second):
        check_choice("Each method", name, results["method"].unique())
    is_first, is_second = results["method"] == first, results["method"] == second
    check_paired(results[is_first | is_second])
    pairs = results[is_first].merge(results[is_second], on=PLACE, suffixes=("", " 2"))
    if pairs.empty:
        raise ValueError(f"{first!r} and {second!r} have no setting and split in common.")
    pairs = pairs.assign(difference=pairs[metric] - pairs[f"{metric} 2"], pooled="all")
    if isinstance(by, str):
        by = [by]
    means = corrected_means(pairs, "difference", list(by) or ["pooled"], confidence)
    mean, half = means["mean"], means["half"]
    return pd.DataFrame({"difference": mean, "low": mean - half, "high": mean + half})


def corrected_means(
    rows: pd.DataFrame, column: str, by: list[str], confidence: float
) -> pd.DataFrame:
    """For each group: a mean over splits, its corrected variance, and half its interval."""
    check_number("confidence", confidence, 0, 1)
    rows = rows.assign(overlap=rows["n_test"] / rows["n_train"])
    splits = rows.groupby([*by, "split"], sort=False)[[column, "overlap"]].mean()
    each = splits.groupby(by, sort=False)
    J = each.size()
    variance = (1 / J + each["overlap"].mean()) * each[column].var()
    half = stats.t.ppf((1 + confidence) / 2, J - 1) * np.sqrt(variance)
    return pd.DataFrame({"mean": each[column].mean(), "variance": variance, "half": half, "J": J})


def check_paired(results: pd.DataFrame) -> None:
    """Refuse rows that have the same data set, setting and split, but are not a pair."""
    repeated = results[results.duplicated([*PLACE, "method"])]
    if len(repeated):
        place = repeated.iloc[0][[*PLACE, "method"]].to_dict()
        raise ValueError(f"There are two rows for {place}. Give each method a name of its own.")
    # Rows that an earlier release stored lack the first of these.
    for column in results.columns.intersection(["test_rows", "n_test", "seed"]):
        differs = results.groupby(PLACE)[column].nunique() > 1
        if differs.any():
            raise ValueError(
                f"The rows for {differs.idxmax()} come from different splits: their {column} "
                "differs. Run every method with the same data, test_size and random_state."
            )
