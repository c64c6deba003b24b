"""fixtures.py FOLDER: Parquet files by pyarrow, DuckDB and Polars, and as NAME.arrow the rows that went into them."""

import random
import sys
from decimal import Context, Decimal
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

folder = Path(sys.argv[1])
rng = random.Random(7)
ROWS = 5000


def write(name, table, **how):
    pq.write_table(table, folder / f"{name}.parquet", **how)


def keep(name, table):
    with pa.ipc.new_stream(str(folder / f"{name}.arrow"), table.schema) as writer:
        writer.write_table(table)


def maybe(make, share=0.15):
    return lambda: None if rng.random() < share else make()


def column(make, kind):
    """Scattered nulls, then a stretch with none and a stretch of nothing else."""
    scattered = maybe(make)
    return pa.array([scattered() if row < 3000 else None if 4000 <= row < 4700 else make() for row in range(ROWS)], kind)


def signed(bits):
    edges = [-(1 << bits - 1), (1 << bits - 1) - 1]
    return lambda: rng.choice(edges) if rng.random() < 0.002 else rng.getrandbits(rng.randrange(1, bits)) * rng.choice([1, -1])


def decimal(precision, scale):
    return lambda: Decimal(rng.randrange(1 - 10**precision, 10**precision) // 10 ** rng.randrange(precision)).scaleb(-scale, Context(99))


def text():
    return "".join(rng.choices("ab é漢😀", k=rng.choice([0, 1, 3, 8, 20, 50]) if rng.random() < 0.998 else 900))


def several(make, most=4):
    return lambda: [make() for _ in range(rng.randrange(most))]


def real():
    return rng.choice([float("nan"), float("inf"), -0.0]) if rng.random() < 0.02 else rng.uniform(-1e3, 1e3)


def point():
    return {"x": signed(32)(), "tags": maybe(several(maybe(text), 3))()}


POINT = pa.struct([pa.field("x", pa.int32(), False), ("tags", pa.list_(pa.string()))])
columns = {
    "id": pa.array(range(ROWS), pa.int64()),
    "nothing": pa.nulls(ROWS),
    "bool": column(lambda: rng.random() < 0.7, pa.bool_()),
    **{f"int{bits}": column(signed(bits), f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": column(lambda: rng.getrandbits(bits), f"uint{bits}") for bits in (8, 16, 32, 64)},
    "float16": column(lambda: np.float16(real()), pa.float16()),
    "float32": column(real, pa.float32()),
    "float64": column(real, pa.float64()),
    **{f"decimal{digits}": column(decimal(digits, 2), pa.decimal128(digits, 2)) for digits in (4, 9, 18, 25, 38)},
    "decimal60": column(decimal(60, 10), pa.decimal256(60, 10)),
    "date": column(signed(20), pa.date32()),
    "time_ms": column(lambda: rng.randrange(86_400_000), pa.time32("ms")),
    "time_ns": column(lambda: rng.randrange(86_400 * 10**9), pa.time64("ns")),
    "local": column(signed(62), pa.timestamp("ns")),
    "instant": column(signed(50), pa.timestamp("us", "UTC")),
    "text": column(text, pa.string()),
    "word": column(lambda: rng.choice(["", "cod", "haddock"]), pa.string()),
    "bytes": column(lambda: rng.randbytes(rng.randrange(9)), pa.binary()),
    "fixed5": column(lambda: rng.randbytes(5), pa.binary(5)),
    "fixed70": column(lambda: rng.randbytes(70), pa.binary(70)),
    "list": column(several(maybe(signed(64))), pa.list_(pa.int64())),
    "lists": column(several(maybe(several(maybe(lambda: rng.random() < 0.5)))), pa.list_(pa.list_(pa.bool_()))),
    "struct": column(lambda: {"at": maybe(point)(), "n": maybe(real)()}, pa.struct([("at", POINT), ("n", pa.float64())])),
    "map": column(lambda: [(f"k{i}", maybe(point)()) for i in range(rng.randrange(3))], pa.map_(pa.string(), POINT)),
    "required": pa.array([{"a": row, "b": [row] * (row % 3)} for row in range(ROWS)]).cast(
        pa.struct([pa.field("a", pa.int64(), False), pa.field("b", pa.list_(pa.field("element", pa.int32(), False)), False)])
    ),
}
schema = pa.schema(
    pa.field(name, values.type, name not in ("id", "required"), {"PARQUET:field_id": str(100 + i)})
    for i, (name, values) in enumerate(columns.items())
)
table = pa.table(columns, schema)
keep("all", table)

integers = [name for name in columns if name.startswith(("int", "uint", "time", "date", "local", "instant", "id"))]
fixed = [name for name in columns if name.startswith(("decimal", "fixed"))]
floats = ["float16", "float32", "float64"]
write("dictionary-v1-snappy", table, compression="snappy", data_page_version="1.0")
write("dictionary-v2-zstd", table, compression="zstd", data_page_version="2.0", write_page_checksum=True)
write("plain-v1-gzip", table, compression="gzip", data_page_version="1.0", use_dictionary=False)
write("plain-v2-none", table, compression="none", data_page_version="2.0", use_dictionary=False)
write("integer-decimals-brotli", table, compression="brotli", compression_level=1, store_decimal_as_integer=True)
write("small-pages-lz4", table, compression="lz4", data_page_version="1.0", data_page_size=300, write_batch_size=37,
      dictionary_pagesize_limit=1000, row_group_size=1100)
write("small-pages-v2", table, data_page_version="2.0", data_page_size=300, write_batch_size=37, row_group_size=1700,
      write_page_index=True)
write("delta", table, use_dictionary=False, column_encoding={
    **dict.fromkeys([*integers, "list.list.element"], "DELTA_BINARY_PACKED"),
    **dict.fromkeys([*fixed, "text"], "DELTA_BYTE_ARRAY"),
    **dict.fromkeys(["word", "bytes"], "DELTA_LENGTH_BYTE_ARRAY"),
    "bool": "RLE",
})
write("byte-stream-split", table, use_dictionary=False,
      column_encoding=dict.fromkeys(integers + fixed + floats, "BYTE_STREAM_SPLIT"))

portable = table.drop_columns(["nothing", "float16", "decimal60", "time_ms", "time_ns"])
keep("portable", portable)
for version in ("V1", "V2"):
    duckdb.sql(f"COPY portable TO '{folder}/duckdb-{version}.parquet' (PARQUET_VERSION {version}, COMPRESSION zstd)")
pl.from_arrow(portable.drop_columns("map")).write_parquet(folder / "polars.parquet")

write("int96", table.select(["local"]), use_deprecated_int96_timestamps=True)
write("int96-year-9999", pa.table({"at": pa.array([253402214400], pa.timestamp("s"))}), use_deprecated_int96_timestamps=True, store_schema=False)
for name, dictionary in (("plain", False), ("dictionary", True)):
    halves = pa.array([b"\xc3", b"\xa9"]).view(pa.string())  # Valid only when joined.
    write(f"not-utf8-{name}", pa.table({"name": halves}), use_dictionary=dictionary)
write("checksum", pa.table({"n": range(1000)}), compression="none", use_dictionary=False, write_page_checksum=True)

# Short values, then long ones, so that a batch sized by its predecessor would be huge.
lengths = [1] * 20_000 + [100_000] * 300 + [1] * 2000
uneven = pa.table({"id": range(len(lengths)), "text": [chr(97 + i % 3) * n for i, n in enumerate(lengths)]})
write("uneven-dictionary", uneven, compression="zstd")
write("uneven-plain", uneven, compression="zstd", use_dictionary=False)
write("uneven-delta", uneven, compression="zstd", use_dictionary=False, column_encoding={"text": "DELTA_BYTE_ARRAY"})
items = [1] * 5000 + [40_000] * 30
write("uneven-lists", pa.table({"id": range(len(items)), "items": [np.full(n, i) for i, n in enumerate(items)]}))

# Ten row groups in ascending order, of random bytes that do not compress.
row = np.arange(10_000)
noise = np.random.default_rng(7)
sorted_columns = {
    "id": row,
    "unsigned": (row.astype(np.uint64) - 5000) + np.uint64(2**63),
    "price": pa.array([Decimal(int(n) - 5000) for n in row], pa.decimal128(20, 0)),
    "name": [("a" if n < 5000 else "é") + f"{n:05}" for n in row],
    "real": np.where(row == 1500, np.nan, row),
    "sparse": pa.array(row, mask=(row < 9000)),
    "nested": pa.StructArray.from_arrays([pa.array(row)], ["n"]),
    **{name: [noise.bytes(100) for _ in row] for name in ("left", "right")},
}
write("sorted", pa.table(sorted_columns), row_group_size=1000)

# Narrow, so that one batch takes several calls of a kernel; sorted, with a page index.
row = np.arange(60_000)
long = pa.table({
    "n": pa.array(row, mask=(row % 7 == 3) | (row < 2000)),
    "name": pa.array([f"{n:05}" for n in row], mask=row % 11 == 5),
})
keep("long", long)
write("long", long, row_group_size=30_000, max_rows_per_page=1000, write_page_index=True)
write("long-plain", long, use_dictionary=False)

large = {name: noise.integers(0, 2**63, 3_000_000) for name in "abc"}
write("large", pa.table(large), row_group_size=3_000_000, compression="none", use_dictionary=False)
(folder / "large.xor").write_text(str(np.bitwise_xor.reduce(np.concatenate(list(large.values())))))
