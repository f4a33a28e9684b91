"""Runs a model's exports. PostgreSQL joins in if LOGREG_TEST_POSTGRES holds a connection string."""

import csv
import os
import sqlite3
from contextlib import closing
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import logreg_cli
from logreg_cli.export.python import export_python
from logreg_cli.export.sql import export_sql

POSTGRES = os.environ.get("LOGREG_TEST_POSTGRES")
ENGINES = ("sqlite", "duckdb", "postgres") if POSTGRES else ("sqlite", "duckdb")


def write(path, columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter="\t").writerows([columns, *zip(*columns.values(), strict=True)])
    return path


def read(path, sep="\t"):
    return pd.read_csv(path, sep=sep, dtype=object, keep_default_na=False)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@cache
def _duckdb():
    return duckdb.connect()


def typed_by_duckdb(path):
    """With Arrow's types, which keep whole numbers and booleans beside their gaps."""
    table = _duckdb().read_csv(str(path), header=True).to_arrow_table()
    return table.to_pandas(types_mapper=pd.ArrowDtype)


def select(engine, query, frame, table="data", schema=None):
    """The names and rows of the result, with `frame` as the table. Nothing is left behind."""
    connect = {"sqlite": _in_sqlite, "duckdb": _in_duckdb, "postgres": _in_postgres}[engine]
    target = f"{quoted(schema)}.{quoted(table)}" if schema else quoted(table)
    with closing(connect(frame, target, schema)) as base:
        cursor = base.execute(query)
        return [column[0] for column in cursor.description], cursor.fetchall()


def _values(frame):
    return frame.astype(object).where(frame.notna(), None).values.tolist()


def _in_sqlite(frame, target, schema):
    def stored(value):
        return value if isinstance(value, int | float | None) else str(value)

    base = sqlite3.connect(":memory:")
    if schema:
        base.execute(f"ATTACH ':memory:' AS {quoted(schema)}")
    base.execute(f"CREATE TABLE {target} ({', '.join(map(quoted, frame))})")
    rows = [list(map(stored, row)) for row in _values(frame)]
    base.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' for _ in frame)})", rows)
    return base


def _in_duckdb(frame, target, schema):
    base = _duckdb().cursor()
    base.begin()
    if schema:
        base.execute(f"CREATE SCHEMA {quoted(schema)}")
    base.register("given frame", pa.Table.from_pandas(frame, preserve_index=False))
    base.execute(f'CREATE TABLE {target} AS FROM "given frame"')
    return base


def _in_postgres(frame, target, schema):
    import psycopg

    renamed = {"DOUBLE": "FLOAT8", "FLOAT": "FLOAT4", "TIMESTAMP_NS": "TIMESTAMP"}
    kinds = [renamed.get(str(kind), str(kind)) for kind in _duckdb().from_df(frame).types]
    columns = ", ".join(f"{quoted(name)} {kind}" for name, kind in zip(frame, kinds, strict=True))
    base = psycopg.connect(POSTGRES)
    if schema:
        base.execute(f"CREATE SCHEMA {quoted(schema)}")
    base.execute(f"CREATE TABLE {target} ({columns})")
    with base.cursor().copy(f"COPY {target} FROM STDIN") as copy:
        for row in _values(frame):
            copy.write_row(row)
    return base


def exported(model):
    names = {"__name__": "exported"}
    exec(export_python(model.saved), names)
    return names["predict"], names["predict_proba"]


def assert_same(model, path, frame=None, engines=(*ENGINES, "python")):
    """`frame` holds the rows of `path`, by default as text."""
    frame = read(path) if frame is None else frame
    probabilities, classes = model.predict_proba(path), model.predict(path).tolist()
    for engine in engines:
        if engine == "python":
            predict, predict_proba = exported(model)
            rows = [(predict(r), *predict_proba(r).values()) for r in frame.to_dict("records")]
        else:
            names, rows = select(engine, export_sql(model.saved, "data"), frame)
            ids = len(model.schema.columns.ids)
            assert names[ids:] == ["prediction", *(f"p_{name}" for name in model.classes)]
            rows = [row[ids:] for row in rows]
        found = np.array([row[1:] for row in rows], float)
        np.testing.assert_allclose(found, probabilities, rtol=0, atol=1e-9, err_msg=engine)
        assert [row[0] for row in rows] == classes, engine


def assert_no_score(model, frame):
    """For every row."""
    query, (predict, _) = export_sql(model.saved, "data"), exported(model)
    for engine in ENGINES:
        rows = zip(frame.values.tolist(), select(engine, query, frame)[1], strict=True)
        assert [given for given, row in rows if set(row) != {None}] == [], engine
    for row in frame.to_dict("records"):
        with pytest.raises(ValueError, match="column"):
            predict(row)
        with pytest.raises(logreg_cli.DataError):
            model.predict(write("bad.tsv", {name: [cell] for name, cell in row.items()}))
