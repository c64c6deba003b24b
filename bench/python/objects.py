"""objects.py write FOLDER: 10,000 small Parquet files, of which quarter/ has 2,500 and quarter/slow/ 2,000.
objects.py read BUCKET/PREFIX: pyarrow.dataset's reading of them from the S3 store in the AWS variables, to stdout.
"""

import os
import sys
from pathlib import Path

import pyarrow as pa

ROWS = 100
IO_THREADS = 64

action, place = sys.argv[1:]
if action == "write":
    import pyarrow.parquet as pq

    for n in range(10_000):
        folder = Path(place, "quarter/slow" if n < 2_000 else "quarter" if n < 2_500 else "")
        folder.mkdir(parents=True, exist_ok=True)
        ids = range(n * ROWS, (n + 1) * ROWS)
        table = pa.table({"id": ids, "kg": [i / 8 for i in ids], "note": [f"catch {i % 977}" for i in ids]})
        pq.write_table(table, folder / f"part-{n:05}.parquet")
else:
    import pyarrow.dataset as ds
    from pyarrow.fs import S3FileSystem

    store = S3FileSystem(
        endpoint_override=os.environ["AWS_ENDPOINT_URL"],
        region=os.environ["AWS_REGION"],
        access_key=os.environ["AWS_ACCESS_KEY_ID"],
        secret_key=os.environ["AWS_SECRET_ACCESS_KEY"],
    )
    # By default it has 8 requests under way and looks 4 files ahead.
    pa.set_io_thread_count(IO_THREADS)
    table = ds.dataset(place, filesystem=store).to_table(fragment_readahead=IO_THREADS, batch_readahead=IO_THREADS)
    with pa.ipc.new_stream(sys.stdout.buffer, table.schema) as writer:
        writer.write_table(table)
