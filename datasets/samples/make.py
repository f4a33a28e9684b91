"""Draws the made-up tables of the manual's examples. It needs the extra `test`."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
SPAM = [
    "win a free prize",
    "call now",
    "claim your cash",
    "offer ends today",
    "reply yes",
    "cheap loans",
]
HAM = [
    "see you at dinner",
    "I am late",
    "are you home",
    "call me later",
    "the train is slow",
    "thanks",
]


def happens(random: np.random.Generator, log_odds: pd.Series) -> np.ndarray:
    return np.where(log_odds + random.logistic(size=len(log_odds)) > 0, "yes", "no")


def customers(random: np.random.Generator, rows: int) -> pd.DataFrame:
    """The young and the old leave, and so do big spenders on the basic plan."""
    table = pd.DataFrame(
        {
            "customer_id": 1001 + np.arange(rows),
            "age": random.integers(18, 80, rows),
            "plan": random.choice(["basic", "family", "pro"], rows),
            "spend": random.gamma(3, 30, rows).round(2),
        }
    )
    log_odds = ((table.age - 50) / 15) ** 2 - 2 + (table.plan == "basic") * (table.spend - 90) / 30
    return table.assign(churned=happens(random, log_odds))


def orders(random: np.random.Generator, rows: int, first: str, last: str) -> pd.DataFrame:
    """Large baskets come back more often, and so do those from the web."""
    table = pd.DataFrame(
        {
            "day": np.sort(random.choice(pd.date_range(first, last), rows)),
            "basket": random.gamma(10, 5, rows).round(2),
            "channel": random.choice(["shop", "web"], rows),
        }
    )
    log_odds = (table.basket - 65) / 8 + (table.channel == "web")
    return table.assign(returned=happens(random, log_odds))


def messages(random: np.random.Generator, rows: int) -> pd.DataFrame:
    """Three phrases each, of which one in eight is of the other kind."""
    is_spam = random.random(rows) < 0.4
    spammy = is_spam[:, None] ^ (random.random((rows, 3)) < 1 / 8)
    phrases = np.where(spammy, random.choice(SPAM, (rows, 3)), random.choice(HAM, (rows, 3)))
    texts = [". ".join(phrase.capitalize() for phrase in own) for own in phrases]
    return pd.DataFrame({"message": texts, "kind": np.where(is_spam, "spam", "ham")})


if __name__ == "__main__":
    random = np.random.default_rng(0)
    customers(random, 1500).to_excel(HERE / "customers.xlsx", index=False)
    tables = {
        "orders.csv": orders(random, 800, "2024-01-01", "2024-12-31"),
        "test_orders.csv": orders(random, 200, "2025-01-01", "2025-03-31"),
        "new_orders.csv": orders(random, 100, "2025-04-01", "2025-04-30").drop(columns="returned"),
        "messages.csv": messages(random, 200),
    }
    for name, table in tables.items():
        table.to_csv(HERE / name, index=False)
