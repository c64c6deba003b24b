"""Writes Arrow files in every layout, and each one's values in plain types. Usage: write_fixtures.py FOLDER"""

import sys
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

folder = Path(sys.argv[1])
ROWS = 45
TEXTS = ["", "short", "more than twelve bytes", "hákarl " * 9]
LISTS = [[1, None, 3], [], [4]]
INTS = pa.list_(pa.int64())
CODES = pa.dictionary(pa.uint8(), pa.string())
COLUMNS = [
    *((kind, kind, [0, 7]) for kind in [pa.int8(), pa.uint16(), pa.uint64(), pa.float32()]),
    (pa.null(), pa.null(), [None]),
    (pa.bool_(), pa.bool_(), [True, False]),
    *((kind, pa.string(), TEXTS) for kind in [pa.string(), pa.large_string(), pa.string_view(), CODES]),
    *((kind, pa.binary(), [b"\xff" * 20, b""]) for kind in [pa.large_binary(), pa.binary_view()]),
    *((kind(9, 2), pa.decimal128(9, 2), [Decimal("-1.25"), Decimal("9999999.99")])
      for kind in [pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256]),
    (pa.decimal256(50, 0), pa.decimal256(50, 0), [Decimal(-(10**49))]),
    *((kind, pa.date32(), [date(1969, 12, 31), date(9999, 1, 1)]) for kind in [pa.date32(), pa.date64()]),
    *((kind, kind, [time(1, 2, 3)]) for kind in [pa.time32("s"), pa.time64("ns")]),
    *((kind, kind, [datetime(2024, 1, 2)]) for kind in [pa.timestamp("s"), pa.timestamp("us", "Europe/Oslo")]),
    (pa.duration("ms"), pa.duration("ms"), [timedelta(-3)]),
    (pa.binary(3), pa.binary(3), [b"abc"]),
    *((kind(pa.int64()), INTS, LISTS) for kind in [pa.list_, pa.large_list, pa.list_view, pa.large_list_view]),
    (pa.list_(pa.bool_(), 3), pa.list_(pa.bool_(), 3), [[True, None, False]]),
    (pa.list_(CODES), pa.list_(pa.string()), [TEXTS, []]),
    (pa.map_(pa.string(), pa.large_list(pa.int64())), pa.map_(pa.string(), INTS), [[("a", [1]), ("b", None)], []]),
    (pa.struct({"a": pa.string_view()}), pa.struct({"a": pa.string()}), [{"a": TEXTS[2]}, {"a": None}]),
]


def cycled(values: list) -> list:
    return [None if row % 7 == 3 else values[row % len(values)] for row in range(ROWS)]


def write(name: str, batches: list, opener=pa.ipc.new_stream, **options: object) -> None:
    with opener(folder / name, batches[0].schema, options=pa.ipc.IpcWriteOptions(**options)) as out:
        for batch in batches:
            out.write(batch)


stored = pa.table({f"c{i}": pa.array(cycled(values), kind) for i, (kind, _, values) in enumerate(COLUMNS)})
plain = pa.table({f"c{i}": pa.array(cycled(values), kind) for i, (_, kind, values) in enumerate(COLUMNS)})
runs = pa.array(sorted(cycled(TEXTS), key=str))
stored, plain = stored.append_column("runs", pc.run_end_encode(runs)), plain.append_column("runs", runs)
write("plain", [plain])
write("file", stored.to_batches(13), pa.ipc.new_file)
write("stream", stored.to_batches(13))
write("lz4", stored.to_batches(), pa.ipc.new_file, compression="lz4")
write("zstd", stored.to_batches(13), compression="zstd")
write("legacy", plain.to_batches(13), use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)

words = [["a"], ["a", "b"], ["c"]]
write("dictionaries", [pa.table({"word": pa.array(part, CODES)}) for part in words], emit_dictionary_deltas=True)
union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1]), pa.array(["a"])])
write("odd", [pa.table({"u": union, "i": pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "id": [5]})])
frame = pl.DataFrame({"text": TEXTS, "kind": pl.Series(TEXTS, dtype=pl.Categorical),
                      "wide": pl.Series([-(10**30)] * 4, dtype=pl.Int128)})
frame.write_ipc(folder / "polars", compression="lz4")
frame.write_ipc_stream(folder / "polars-stream")
write("one-batch", [pa.table({"note": pc.binary_repeat(pa.array(["x"] * 4000), 5000)})], pa.ipc.new_file)
