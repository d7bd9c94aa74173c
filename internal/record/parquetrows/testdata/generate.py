"""Writes the fixtures with pyarrow and with DuckDB's command, whose path is the argument."""
import subprocess
import sys
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

at = datetime(2026, 3, 26, 14, 30, 0, 250000)
table = pa.table({
    "id": ['a"\n', "é", None],
    "charge": pa.array([Decimal("-12345678901234567890.0128"), Decimal("0.01"), None], pa.decimal128(30, 4)),
    "octets": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "share": pa.array([0.1, float("nan"), None], pa.float32()),
    "at": pa.array([at, datetime(1969, 12, 31, 23, 59, 59, 500000), None], pa.timestamp("us", "UTC")),
    "day": [date(2026, 3, 26), None, None],
    "clock": pa.array([time(1, 30), None, None], pa.time64("us")),
    "raw": [b"\xff", b"", None],
    "legs": [[{"cell": 1, "hops": [2, 3]}, None, {"cell": None, "hops": []}], [], None],
    "tags": pa.array([[(1, True), (2, None)], [], None], pa.map_(pa.int32(), pa.bool_())),
})
pq.write_table(table, "snappy.parquet", store_schema=False)
pq.write_table(table, "zstd_v2.parquet", store_schema=False, compression="zstd", data_page_version="2.0", write_statistics=False, row_group_size=2)
pq.write_table(table, "gzip_int96.parquet", store_schema=False, compression="gzip", use_deprecated_int96_timestamps=True, use_dictionary=False)
pq.write_table(table.select(["id"]), "brotli.parquet", store_schema=False, compression="brotli")
pq.write_table(table.select(["id"]).slice(0, 0), "empty.parquet", store_schema=False)
subprocess.run([sys.argv[1], "-c", """copy (select -1.5::decimal(4,2) as small, 0.000001::decimal(18,6) as large, timestamp '2026-03-26 14:30:00' as local,
    uuid '00112233-4455-6677-8899-aabbccddeeff' as id, [[1], []] as lists, map {'k': {'n': 1}} as tags) to 'duckdb.parquet'"""], check=True)
