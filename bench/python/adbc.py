"""adbc.py read ADDRESS QUERY: the query's result through ADBC, as an Arrow stream on stdout.
The seconds from sending the query to writing its last batch go to stderr.
adbc.py time ADDRESS QUERY: the median milliseconds from sending the query to having its rows, on one connection.
Each run puts another number in place of the query's {n}.
"""

import statistics
import sys
import time

import pyarrow as pa
from adbc_driver_flightsql import dbapi

WARM_UPS, RUNS = 20, 50

action, address, query = sys.argv[1:]
with dbapi.connect(f"grpc://{address}", autocommit=True) as connection:
    if action == "read":
        with connection.cursor() as cursor:
            start = time.perf_counter()
            cursor.execute(query)
            reader = cursor.fetch_record_batch()
            with pa.ipc.new_stream(sys.stdout.buffer, reader.schema) as writer:
                for batch in reader:
                    writer.write_batch(batch)
            print(time.perf_counter() - start, file=sys.stderr)
    else:
        times = []
        for run in range(WARM_UPS + RUNS):
            start = time.perf_counter()
            # A cursor that is kept would prepare the query only once.
            with connection.cursor() as cursor:
                cursor.execute(query.format(n=run))
                cursor.fetch_arrow_table()
            times.append(1000 * (time.perf_counter() - start))
        print(statistics.median(times[WARM_UPS:]))
