"""Counterfactuals for the flagged rows of real tables, beside DiCE's for the same model."""

import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import holdout, load
from benchmarks.markdown import print_table
from benchmarks.results import Record
from benchmarks.scoring import default_network

#: The columns that may change in each table.
VARY = {
    "credit_data": ["Amount", "Time", "Expenses", "Debt", "Job"],
    "hmda": ["pirat", "hirat", "lvrat", "insurance"],
    "mlc_churn": ["total_day_minutes", "total_eve_minutes", "number_customer_service_calls"],
    "wa_churn": ["contract", "monthly_charges", "tech_support", "payment_method"],
    "attrition": ["OverTime", "MonthlyIncome", "BusinessTravel", "StockOptionLevel"],
}
TABLES, MODELS, SEEDS = tuple(VARY), ("crsom",), (0,)
ROWS = 30


def measure(name: str, model: str, seed: int, data: str | Path = ".") -> Record:
    split = holdout(load(name, data), seed)
    # DiCE takes no gaps, and wants categories as objects.
    objects = dict.fromkeys(split.X_train.select_dtypes(exclude="number"), object)
    complete, test = split.X_train.notna().all(axis=1), split.X_test.dropna().astype(objects)
    X, y = split.X_train[complete].astype(objects), split.y_train[complete]
    is_rare = y == pd.Series(y).value_counts().idxmin()
    network = default_network("classification", seed).fit(X, is_rare * 1)
    flagged, record = test[network.predict(test) == 1][:ROWS], {}
    # Related columns are one fact, so both sides may change them.
    related = [
        x for names in network.related_columns_ if set(names) & set(VARY[name]) for x in names
    ]
    vary = list(dict.fromkeys(VARY[name] + related))
    for prefix, search in ("", ours), ("dice_", by_dice):
        search(network, X.assign(outcome=is_rare * 1), flagged[:1], vary)
        start = time.process_time()
        answers = search(network, X.assign(outcome=is_rare * 1), flagged, vary)
        record[prefix + "ms_a_row"] = 1000 * (time.process_time() - start) / len(flagged)
        answers = answers[network.predict(answers) == 0]
        record[prefix + "answered"] = len(answers) / len(flagged)
        record[prefix + "changes"] = (answers != flagged.loc[answers.index]).sum(axis=1).mean()
    return record


def ours(network, table: pd.DataFrame, flagged: pd.DataFrame, vary: list[str]) -> pd.DataFrame:
    return network.counterfactuals(flagged, vary, towards=0)


def by_dice(network, table: pd.DataFrame, flagged: pd.DataFrame, vary: list[str]) -> pd.DataFrame:
    """DiCE's default method, asked for one answer for each row."""
    import dice_ml
    from raiutils.exceptions import UserConfigValidationException

    numbers = table.drop(columns="outcome").select_dtypes("number").columns.tolist()
    data = dice_ml.Data(dataframe=table, continuous_features=numbers, outcome_name="outcome")
    dice, answers = dice_ml.Dice(data, dice_ml.Model(network, backend="sklearn")), [flagged[:0]]
    for label in flagged.index:
        with suppress(UserConfigValidationException):  # It has found no answer.
            found = dice.generate_counterfactuals(
                flagged.loc[[label]], 1, 0, features_to_vary=vary, random_seed=0
            )
            example = found.cf_examples_list[0]
            answer = (
                example.final_cfs_df
                if example.final_cfs_df_sparse is None
                else example.final_cfs_df_sparse
            )
            answers.append(answer[flagged.columns].set_axis([label]).astype(flagged.dtypes))
    return pd.concat(answers)


def print_report(results: pd.DataFrame) -> None:
    frame = results.groupby("table").mean()
    frame["speedup"] = frame["dice_ms_a_row"] / frame["ms_a_row"]
    frame.loc["mean"] = frame.mean()
    frame.loc["mean", "speedup"] = np.exp(np.log(frame["speedup"][:-1]).mean())
    print_table("Counterfactuals", frame, ".2f")
