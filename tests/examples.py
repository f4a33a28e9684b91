"""A table with every kind of column, and ways to write every kind of term on it."""

import numpy as np
import pandas as pd

# For each kind in the registry, values of --terms whose model has such a term.
EXAMPLES = {
    "numbers": ["age"],
    "indicators": ["log(income)"],
    "category": ["race"],
    "product": ["age*income*smoke", "age:log(income)", "poly(age, 2)*spline(income, 2)"],
    "cross": [
        "race*plan",
        "race*plan*age",
        "smoke:race",
        "plan:spline(age, 2)",
        "race*poly(age, 2)",
    ],
    "log": ["log(income), log1p(visits)"],
    "spline": ["spline(age, 3), spline(log(income))", "spline(days(day), 1)"],
    "curve": ["curve(age, 4), curve(log(income), 3), curve(smoke)", "curve(days(day), 2)"],
    "surface": ["curve(age, 3)*curve(income, 2)", "plan*curve(income, 2)*smoke"],
    "missing": ["missing(age), missing(income):smoke"],
    "poly": ["poly(age, 3), poly(year(day))"],
    "bins": ["bins(age, 4), cut(income, 0.8, 1.2)", "cut(age, 40, 65)*smoke"],
    "date number": ["year(day), days(day)"],
    "date category": ["month(day), hour(day)", "weekday(day)*smoke"],
    "offset": ["offset(log(income)), offset(smoke)"],
    "words": ["words(note)", "words(note, 2), race*plan", "chars(note, 3)"],
    "indexed": [],  # it has no function: a LIBSVM file or a sparse matrix makes it
}
EVERY = [(kind, terms) for kind, own in EXAMPLES.items() for terms in own]


def people(rows=400, seed=0, classes=2, gaps=0.0):
    random = np.random.default_rng(seed)
    seconds = pd.to_timedelta(random.integers(4 * 365 * 86_400, size=rows), "s")
    frame = pd.DataFrame(
        {
            "age": random.uniform(18, 90, rows).round(1),
            "income": random.lognormal(0, 0.5, rows).round(4),
            "smoke": random.integers(2, size=rows),
            "visits": random.poisson(2, rows),
            "race": random.choice(["black", "other", "white"], rows),
            "plan": random.choice(["basic", "pro"], rows),
            "day": (pd.Timestamp("2019-01-01") + seconds).strftime("%Y-%m-%d %H:%M:%S"),
        }
    )
    score = ((frame.age - 50) / 25) ** 2 + frame.smoke * (frame.race == "black") - 0.8
    score += 0.5 * np.log(frame.income) + random.logistic(size=rows)
    for name in ("age", "income", "plan", "day"):
        frame.loc[random.random(rows) < gaps, name] = None
    return frame.assign(y=np.digitize(score, np.linspace(-0.5, 0.5, classes + 1)[1:-1] * 3))


def people_for(kind, rows=400, seed=0, classes=2, gaps=0.0):
    """With a text where the kind needs one. Elsewhere it would only be left out."""
    frame = people(rows, seed, classes, gaps)
    if kind == "words":
        random = np.random.default_rng([seed, 1])
        words = ["Late,", "paid", "café!", "好"]
        hints = np.where(random.random(rows) < 0.3, frame.y, random.integers(4, size=rows))
        notes = [  # each ends in a syllable of its own, which is rare
            " ".join([*random.choice(words, 3), words[hint], chr(0xAC00 + row)])
            for row, hint in enumerate(hints)
        ]
        frame.insert(0, "note", pd.Series(notes).mask(random.random(rows) < gaps))
    return frame
