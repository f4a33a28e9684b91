"""A model file of format 1, rewritten as one of format 2."""

from typing import Any


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had three lists of columns where there is now one of terms."""
    schema = dict(document["schema"])
    numbers, flags, categories = map(schema.pop, ("numbers", "indicators", "categories"))
    flag_deviations = [max(0, flag["mean"] * (1 - flag["mean"])) ** 0.5 for flag in flags]
    terms = [
        *_columnwise("numbers", numbers, [number["deviation"] for number in numbers]),
        *_columnwise("indicators", flags, flag_deviations),
        *map(_category, categories),
    ]
    old = schema["columns"]
    columns = old | {
        "na": {"everywhere": old.get("na", [])},
        "weight_kind": "counts" if old.get("weight") else None,
    }
    kinds = {False: "number", True: "boolean"}
    numbers = [number | {"notation": {"kind": kinds[number["boolean"]]}} for number in numbers]
    return document | {"schema": schema | {"columns": columns, "numbers": numbers, "terms": terms}}


def _columnwise(kind: str, columns: list[Any], deviations: list[float]) -> list[dict[str, Any]]:
    names, means = ([column[key] for column in columns] for key in ("name", "mean"))
    return (
        [{"kind": kind, "columns": names, "means": means, "deviations": deviations}]
        if names
        else []
    )


def _category(old: dict[str, Any]) -> dict[str, Any]:
    return {
        "kind": "category",
        "column": old["name"],
        "as_typed": old["as_typed"],
        "levels": old["levels"],
        "shares": old["shares"],
        "reference": old["reference"] and old["levels"][0],
    }
