"""Writes one table in every format. Usage: write_samples.py contract|mutation FOLDER"""

import bz2
import gzip
import json
import lzma
import random
import sys
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet

rng = random.Random(7)
WORDS = ["cod", "sole, dover", 'the "one" that\ngot away', "hákarl", "🐟"]
AVRO_TYPES = {
    "id": "long",
    "name": "string",
    "note": "string",
    "score": "double",
    "flag": "boolean",
    "tags": {"type": "array", "items": ["null", "long"]},
    "place": {"type": "record", "name": "place", "fields": [{"name": "depth", "type": ["null", "long"]}]},
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2},
    "day": {"type": "int", "logicalType": "date"},
    "at": {"type": "long", "logicalType": "local-timestamp-micros"},
    "counts": {"type": "map", "values": "int"},
}
FLAT = ["id", "name", "note", "score", "flag"]
JSON = FLAT + ["tags", "place"]


def sometimes(value):
    return None if rng.random() < 0.2 else value


def make_table(rows, note):
    return pa.table({
        "id": list(range(rows)),
        "name": [rng.choice(WORDS) for _ in range(rows)],
        "note": [note(i) for i in range(rows)],
        "score": [sometimes(i + rng.randrange(1, 8) / 8) for i in range(rows)],
        "flag": [sometimes(rng.random() < 0.5) for _ in range(rows)],
        "tags": [sometimes([sometimes(rng.randrange(99)) for _ in range(i % 4)]) for i in range(rows)],
        "place": [sometimes({"depth": sometimes(i * 3)}) for i in range(rows)],
    })


def write_all(folder, table, group_rows, parquet, orc, avro):
    for name, options in parquet.items():
        pa.parquet.write_table(table, folder / name, row_group_size=group_rows * 5, write_batch_size=group_rows,
                               data_page_size=2048, **options)
    for name, options in orc.items():
        pa.orc.write_table(table, folder / name, stripe_size=1024, batch_size=group_rows * 10,
                           row_index_stride=group_rows, **options)
    fields = [{"name": name, "type": ["null", AVRO_TYPES[name]]} for name in table.column_names]
    for name, codec in avro.items():
        with open(folder / name, "wb") as out:
            fastavro.writer(out, {"type": "record", "name": "row", "fields": fields},
                            table.to_pylist(maps_as_pydicts="strict"), codec=codec, sync_interval=group_rows * 200,
                            sync_marker=rng.randbytes(16))
    pa.csv.write_csv(table.select(FLAT), folder / "quoted.csv")
    pa.csv.write_csv(table.select(["id", "note", "score", "flag"]), folder / "unquoted.csv",
                     pa.csv.WriteOptions(quoting_style="none"))
    lines = (json.dumps(row, ensure_ascii=row["id"] % 2 == 0) + "\n" for row in table.select(JSON).to_pylist())
    (folder / "plain.jsonl").write_text("".join(lines), encoding="utf-8")
    (folder / "quoted.csv.gz").write_bytes(gzip.compress((folder / "quoted.csv").read_bytes(), 1, mtime=0))
    (folder / "plain.jsonl.zst").write_bytes(pa.compress((folder / "plain.jsonl").read_bytes(), "zstd", asbytes=True))
    (folder / "quoted.csv.bz2").write_bytes(bz2.compress((folder / "quoted.csv").read_bytes()))
    array = json.dumps(table.select(JSON).to_pylist(), indent=1).encode()
    (folder / "array.jsonl").write_bytes(array)
    (folder / "array.jsonl.xz").write_bytes(lzma.compress(array, check=lzma.CHECK_CRC32, preset=1))
    views = table.set_column(1, "name", table["name"].dictionary_encode())
    views = views.set_column(2, "note", table["note"].cast(pa.string_view()))
    for name, opener, rows, codec in [("file", pa.ipc.new_file, table, None), ("views", pa.ipc.new_stream, views, "zstd"),
                                      ("stream", pa.ipc.new_stream, views, None), ("lz4", pa.ipc.new_file, table, "lz4")]:
        with opener(folder / f"{name}.arrow", rows.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as out:
            out.write_table(rows, group_rows * 5)


def contract(folder):
    # Rows suddenly grow a thousandfold, so that a batch size guessed from earlier rows is wrong.
    table = make_table(3000, lambda i: f"n{i:04}" + "x" * (150_000 if 2128 <= i < 2160 else rng.randrange(90)))
    with pa.ipc.new_file(folder / "expected.arrow", table.schema) as out:
        out.write_table(table)
    write_all(folder, table, 100,
              parquet={"zstd.parquet": {"compression": "zstd"},
                       "v2.parquet": {"compression": "none", "data_page_version": "2.0", "use_dictionary": False}},
              orc={"zstd.orc": {"compression": "zstd", "dictionary_key_size_threshold": 0.8},
                   "v11.orc": {"compression": "uncompressed", "file_version": "0.11"}},
              avro={"plain.avro": "null", "snappy.avro": "snappy"})


def mutation(folder):
    rows = 120
    table = make_table(rows, lambda i: f"n{rng.randrange(10 ** 6)}")
    for name, values, kind in [
        ("price", lambda: Decimal(rng.randrange(-10 ** rng.randrange(20), 10 ** 6)) / 100, pa.decimal128(20, 2)),
        ("day", lambda: date(2020, 1, 1) + timedelta(rng.randrange(99)), pa.date32()),
        ("at", lambda: datetime(1969, 1, 1) + timedelta(rng.random() * 999), pa.timestamp("us")),
        ("counts", lambda: [(word, 1) for word in WORDS[:rng.randrange(3)]], pa.map_(pa.string(), pa.int32())),
    ]:
        table = table.append_column(name, pa.array([sometimes(values()) for _ in range(rows)], kind))
    plain = {"compression": "none", "store_schema": False}
    encodings = {"id": "DELTA_BINARY_PACKED", "name": "DELTA_BYTE_ARRAY", "note": "DELTA_LENGTH_BYTE_ARRAY",
                 "score": "BYTE_STREAM_SPLIT", "flag": "RLE"}
    write_all(folder, table, 10,
              parquet={"plain.parquet": plain,
                       "v2.parquet": {**plain, "data_page_version": "2.0", "use_dictionary": False,
                                      "column_encoding": encodings},
                       **{f"{codec}.parquet": {"compression": codec} for codec in ["snappy", "zstd"]}},
              orc={"plain.orc": {"compression": "uncompressed", "dictionary_key_size_threshold": 0.8},
                   "v11.orc": {"compression": "uncompressed", "file_version": "0.11"},
                   **{f"{codec}.orc": {"compression": codec} for codec in ["zlib", "zstd", "snappy", "lz4"]}},
              avro={f"{codec}.avro": codec for codec in ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"]})


{"contract": contract, "mutation": mutation}[sys.argv[1]](Path(sys.argv[2]))
