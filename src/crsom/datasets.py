"""Simulated tables with known causes, for trying crsom without a download."""

import numpy as np
import pandas as pd
from scipy.special import expit

__all__ = ["make_churn", "make_study", "make_tickets"]

# A ticket's message is one of the openings, followed by one of the phrases for its topic.
_PHRASES = {
    "refund": ["please refund the order", "I would like a refund", "no refund has come yet"],
    "damaged": ["the parcel came damaged", "the box was damaged", "one item is damaged"],
    "other": [
        "how do I change my address",
        "I cannot find my invoice",
        "where is the order now",
        "I forgot my password",
        "does it come in another colour",
    ],
}
_OPENINGS = ["Hello,", "Hi,", "Good morning,", "Sorry to ask, but", "Once again,", "Quick note:"]


def make_churn(n_rows: int = 6_000, random_state: int | None = 0) -> pd.DataFrame:
    """Subscribers, of whom about one in eight leaves. The target is `churn`.

    Three things make them leave: four or more support calls; a monthly contract with a bill over
    90; and over 45 days without a login. The other columns have no effect.
    """
    rng = np.random.default_rng(random_state)
    columns = {
        "customer": [f"C{number:06d}" for number in range(n_rows)],
        "age": rng.integers(18, 80, n_rows),
        "region": rng.choice(["north", "east", "south", "west"], n_rows),
        "contract": rng.choice(["monthly", "yearly", "two years"], n_rows, p=[0.4, 0.4, 0.2]),
        "bill": rng.gamma(9, 7, n_rows).round(2),
        "support_calls": rng.poisson(1.4, n_rows),
        "days_since_login": rng.exponential(15, n_rows).round().astype(int),
        "devices": rng.integers(1, 6, n_rows),
        "paperless": rng.random(n_rows) < 0.6,
    }
    table = pd.DataFrame(columns)
    overcharged = (table.contract == "monthly") & (table.bill > 90)
    causes = [table.support_calls >= 4, overcharged, table.days_since_login > 45]
    # The first cause that applies sets the probability of leaving.
    risk = np.select(causes, [0.8, 0.75, 0.7], default=0.02)
    return table.assign(churn=np.where(rng.random(n_rows) < risk, "yes", "no"))


def make_tickets(n_rows: int = 4_000, random_state: int | None = 0) -> pd.DataFrame:
    """Support tickets, with a timestamp and free text. The target is `hours` until each closed.

    A ticket takes longer if it opens at the weekend, asks for a refund or reports damage.
    """
    rng = np.random.default_rng(random_state)
    # Each ticket opens in one of the year's 525,600 minutes.
    opened = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 525_600, n_rows), "min")
    topics = rng.choice(list(_PHRASES), n_rows, p=[0.15, 0.12, 0.73])
    messages = [
        f"{rng.choice(_OPENINGS)} {rng.choice(_PHRASES[topic])}. Order {order}."
        for topic, order in zip(topics, rng.integers(10_000, 100_000, n_rows), strict=True)
    ]
    channels, weekend = rng.choice(["email", "chat", "form"], n_rows), opened.day_of_week >= 5
    median_hours = 6 + 30 * weekend + 45 * (topics == "refund") + 20 * (topics == "damaged")
    hours = (median_hours * rng.lognormal(0, 0.2, n_rows)).round(1)
    table = pd.DataFrame({"opened": opened, "channel": channels, "message": messages})
    return table.assign(hours=hours)


def make_study(
    n_subjects: int = 40, n_genes: int = 500, random_state: int | None = 0
) -> pd.DataFrame:
    """A small, wide study with two samples from each `subject`. The target is `response`.

    Only the first ten genes bear on it. A subject's two samples are much alike.
    """
    rng = np.random.default_rng(random_state)
    # One latent variable for each subject drives both the ten genes and the response.
    latent = rng.normal(size=n_subjects)
    genes = rng.normal(size=(n_subjects, n_genes))
    genes[:, :10] += 1.5 * latent[:, None]
    responded = rng.random(n_subjects) < expit(6 * latent)
    subject = np.repeat(np.arange(n_subjects), 2)
    samples = genes[subject] + rng.normal(0, 0.5, (len(subject), n_genes))
    names = [f"gene_{number + 1}" for number in range(n_genes)]
    subjects = [f"S{number + 1:03d}" for number in subject]
    responses = np.where(responded[subject], "responder", "non-responder")
    table = pd.DataFrame({"subject": subjects, "response": responses})
    return table.join(pd.DataFrame(samples.round(3), columns=names))
