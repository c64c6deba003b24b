"""write_patterned.py FOLDER: long files whose every value follows from its row's number, as in read-filtered.test.ts."""

import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

folder = sys.argv[1]
row = np.arange(200_000, dtype=np.int32)
lengths = np.where(row % 50_000 == 7, 20_000, row % 4)
offsets = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
text = pc.binary_join_element_wise(pa.array(row).cast(pa.string()), pc.binary_repeat("x", pa.array(row % 40)), "")
table = pa.table({
    "row": row,
    "scattered": pa.array(row * 7919 % 1000, mask=row % 11 == 0),
    "text": pc.if_else(row % 13 == 0, None, text),
    "items": pa.ListArray.from_arrays(offsets, np.repeat(row, lengths), mask=pa.array(row % 8 == 0)),
    "flag": pa.array(row % 3 == 0, mask=row % 5 == 0),
})
pq.write_table(table, f"{folder}/indexed.parquet", row_group_size=150_000, max_rows_per_page=3000, write_page_index=True)
delta = {"row": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "scattered": "BYTE_STREAM_SPLIT", "flag": "RLE"}
pq.write_table(table, f"{folder}/delta.parquet", row_group_size=90_000, max_rows_per_page=50_000, use_dictionary=False, column_encoding=delta)
pq.write_table(table, f"{folder}/small-groups.parquet", row_group_size=2500, data_page_size=2000, write_batch_size=100)

rows = np.arange(2_500_000, dtype=np.int32)
gapped = pa.table({"even": rows % 100 * 2, "late": rows})
pq.write_table(gapped, f"{folder}/gapped.parquet", use_dictionary=["even"], compression="none", write_page_checksum=True)
wide = pa.table({"row": row[:300], "left": pa.array(["a" * 30_000] * 300), "right": pa.array(["b" * 50_000] * 300)})
pq.write_table(wide, f"{folder}/long-values.parquet")
