"""Folders, empty shards, declared types, and files that change, here and on a cluster."""

import gzip
import os
import pickle
import resource
import time
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables import HEADER, PROBABILITIES, ROWS, assert_fits, notes, text, write

from logreg_cli import DataError, multitest, train
from logreg_cli.options.settings import Settings
from logreg_cli.readers.layout import Expected
from logreg_cli.readers.piece import Plan
from logreg_cli.readers.sources import open_sources

FRAME = pl.read_csv(text().encode(), separator="\t")


def source_of(table):
    return open_sources([table], Settings(), Expected(()))[0]


def parquet(frame, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    frame.write_parquet(path, compression="uncompressed")
    return path


def test_a_folder_of_parts_is_one_table_in_their_order():
    for number in range(12):
        parquet(FRAME.slice(5 * number, 5), f"t/part-{number}.parquet")
    parquet(FRAME[:0], "t/part-12.parquet")
    parquet(FRAME, "t/_temporary/part-0.parquet")
    for name in ("_SUCCESS", ".part-0.parquet.crc", "part-13.parquet", "more.csv"):
        write("", f"t/{name}")
    model = train("t")
    assert model.predict_proba("t")[:, 1] == pytest.approx(PROBABILITIES)
    assert "Skipped 2 files with no rows" in notes(model)
    assert "1 file not named as Parquet: t/more.csv" in notes(model)


@pytest.mark.parametrize("writer", ["arrow", "polars"])
def test_key_folders_are_a_column(writer):
    if writer == "arrow":
        pq.write_to_dataset(FRAME.to_arrow(), "t", partition_cols=["city"])
    else:
        FRAME.write_parquet("t", partition_by="city")
    assert train("t").coefficients == pytest.approx(train(FRAME).coefficients)


def test_parts_named_one_by_one_tell_of_the_column_that_they_lack():
    pq.write_to_dataset(FRAME.to_arrow(), "t", partition_cols=["city"])
    assert "Only folders' names hold 'city'" in notes(train(list(Path("t").glob("*/*"))))


def test_a_missing_key_is_missing():
    parquet(FRAME, "t/k=__HIVE_DEFAULT_PARTITION__/0.parquet")
    (piece,) = source_of("t").pieces({"k": 0})
    assert set(piece.read(Plan(ids=("k",))).ids["k"]) == {""}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: os.mkdir("t/_delta_log"), "Delta Lake"),
        (lambda: parquet(FRAME, "t/k=1/b.parquet"), "gives 'k' a value"),
        (lambda: os.truncate(parquet(FRAME, "t/b.parquet"), 500), "Cannot read t/b.parquet"),
        (lambda: os.truncate(parquet(FRAME, "t/000_0"), 500), "Cannot read t/000_0"),
    ],
)
def test_a_folder_that_is_not_one_whole_table_is_refused(make, message):
    parquet(FRAME, "t/a.parquet")
    make()
    with pytest.raises(DataError, match=message):
        train("t")


def test_empty_shards_are_skipped_unless_all_are():
    empty = [write("", "zero"), write(text([]), "header"), parquet(FRAME[:0], "none")]
    model = train([*empty, write(text())])
    assert_fits(model)
    assert "Skipped 3 files with no rows: zero, header, none." in notes(model)
    assert len(model.predict(["table.txt", *empty])) == 60
    with pytest.raises(DataError, match="None of the files has any rows"):
        train(empty)


def test_a_lone_row_of_words_is_not_skipped_as_a_header():
    with pytest.raises(DataError, match="one has one line, which is not the header"):
        train([write(text()), write("?\t?\tOslo\tyes\n", "one")])


@pytest.mark.parametrize("form", ["plain", "gzip", "parquet"])
def test_more_shards_than_may_be_open(logreg, form):
    content = text().encode()
    forms = {"plain": content, "gzip": gzip.compress(content)}
    forms["parquet"] = Path(parquet(FRAME, "p")).read_bytes()
    shards = [write(forms[form], f"shard-{i}") for i in range(150)]
    report = logreg.json(
        "train", *shards, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    )
    assert report["rows"] == 9000


def declared(table):
    source = source_of(table)
    kinds = {name: source.declared_kind(i) for i, name in enumerate(source.header)}
    return {name: kind for name, kind in kinds.items() if kind}


def test_declared_categories():
    both = {"code": "category", "word": "category"}
    plain = {"code": [3, 1, 3], "word": ["a", "b", "a"], "n": [1, 2, 3], "s": ["a", "b", "c"]}
    in_pandas = pd.DataFrame(plain).astype(both)
    in_arrow = pa.table(plain | {name: pa.array(plain[name]).dictionary_encode() for name in both})
    in_polars = pl.DataFrame(plain).cast({"code": pl.String})
    in_polars = in_polars.cast({"code": pl.Enum(["1", "3"]), "word": pl.Categorical})
    in_pandas.to_parquet("pandas")
    pq.write_table(in_arrow, "arrow")
    files = ["pandas", parquet(in_polars, "polars")]
    for table in (in_pandas, in_arrow, in_polars, in_polars.lazy(), *files):
        assert declared(table) == both, table
    assert declared("arrow") == {"word": "category"}  # Arrow too reads the numbers back as plain
    assert declared(plain) == declared(write(text())) == {}
    arff = "@relation r\n@attribute n real\n@attribute code {1,3}\n@data\n1,3\n"
    assert declared(write(arff)) == {"code": "category"}


def test_the_index_that_pandas_writes_is_an_identifier_and_not_the_last_column():
    frame = FRAME.to_pandas()
    frame.to_parquet("counted")
    frame.sample(frac=1, random_state=0).to_parquet("shuffled")
    frame.set_index(["city", "age"]).to_parquet("named")
    assert declared("counted") == {}
    assert declared("shuffled") == {"__index_level_0__": "identifier"}
    assert declared("named") == {"city": "identifier", "age": "identifier"}
    assert source_of("shuffled").header[1:] == HEADER


def replace(path, content):
    os.replace(write(content, "other"), path)


def rewrite(path, content):
    """In place, and with the time of the last change put back."""
    before = os.stat(path)
    with open(path, "r+b") as file:
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "replaced": replace,
    "rewritten": rewrite,
    "truncated": lambda path, content: os.truncate(path, len(content) // 2),
    "extended": lambda path, content: write(content * 2, path),
}
CLOCK_TICK = 0.02  # a file system may stamp changes no finer


@pytest.mark.parametrize("on_worker", [False, True])
@pytest.mark.parametrize("form", ["text", "parquet"])
@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_while_it_is_read_is_refused(change, form, on_worker):
    path = write(text()) if form == "text" else parquet(FRAME, "t")
    (piece,) = source_of(path).pieces({"city": 2})
    sent = pickle.dumps(piece)
    time.sleep(CLOCK_TICK)
    CHANGES[change](path, Path(path).read_bytes().replace(b"Oslo", b"Bern"))
    with pytest.raises(DataError, match="changed while it was being read"):
        (pickle.loads(sent) if on_worker else piece).read(Plan(texts=("city",)))


def test_a_worker_notices_a_change_after_its_first_read():
    (piece,) = source_of(write(text())).pieces({"city": 2})
    piece = pickle.loads(pickle.dumps(piece))
    piece.read(Plan(texts=("city",)))
    replace("table.txt", text(ROWS[::-1]))
    with pytest.raises(DataError, match="changed while it was being read"):
        piece.read(Plan(texts=("city",)))


def test_a_worker_refuses_an_older_copy_with_other_contents():
    for folder, rows in [("ours", ROWS), ("theirs", ROWS[::-1])]:
        os.mkdir(folder)
        write(text(rows), f"{folder}/t")
    os.symlink("ours", "data")
    sent = pickle.dumps(source_of("data/t").pieces({"city": 2})[0])
    os.remove("data")
    os.symlink("theirs", "data")
    with pytest.raises(DataError, match=r"On a worker: .* has other contents"):
        pickle.loads(sent).read(Plan(texts=("city",)))


def test_every_container_and_command_on_a_cluster(tmp_path_factory, logreg):
    pytest.importorskip("distributed")
    from dask_processes import running

    FRAME.write_excel("book.xlsx")
    FRAME.write_parquet("parts", partition_by="city")
    utf16 = write(text().encode("utf-16"))
    arff = "".join(f"@attribute {name} string\n" for name in HEADER)
    arff = write(f"@relation r\n{arff}@data\n{text(ROWS, None, ',')}", "t.arff")
    with running(tmp_path_factory.mktemp("dask"), workers=1) as dask:
        for path in ("book.xlsx", "parts", utf16, arff):
            assert_fits(model := train(path, cluster=dask.address))
        here, there = (
            multitest(utf16, test="parts", runs=1, cluster=address)["results"][0]
            for address in (None, dask.address)
        )
        assert there["mean_log_loss"] == pytest.approx(here["mean_log_loss"])
        model.save("m.json")
        report = logreg.json(
            "evaluate", "m.json", "book.xlsx", "--baseline", "m.json", "--cluster", dask.address
        )
        assert report["baseline"]["log_loss"] == pytest.approx(here["mean_log_loss"])
