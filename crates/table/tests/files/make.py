"""Writes the Parquet and xlsx files that the tests read. Needs pyarrow, polars and openpyxl."""

from datetime import date, datetime
from decimal import Decimal

import openpyxl
import polars
import pyarrow as pa
import pyarrow.parquet as pq

table = pa.table({
    "x": [1.5, None, -2.25, 1e-300, 4.0],
    "count": pa.array([3, 0, None, -7, 100], pa.int16()),
    "id": pa.array([2**53, 2**53 + 1, 5, 5, 2**64 - 1], pa.uint64()),
    "site": pa.array(["b", "a", None, "é", "a"]).dictionary_encode(),
    "ill": [True, False, True, None, False],
    "day": [date(1970, 1, 2), None, date(2024, 2, 29), date(1969, 12, 31), date(2024, 2, 29)],
    "time": [datetime(1970, 1, 2, 6), None, None, datetime(1969, 12, 31, 12), datetime(2024, 2, 29)],
    "price": pa.array([Decimal("0.10"), Decimal("-12.34"), None, Decimal(5), Decimal("0.07")], pa.decimal128(20, 2)),
    "list": [[1], [], None, [2, 3], [4]],
})
small = dict(row_group_size=3, store_schema=False, write_statistics=False)
for codec in ["snappy", "gzip", "lz4", "brotli"]:
    pq.write_table(table, f"pyarrow-{codec}.parquet", compression=codec, **small)
pq.write_table(table, "pyarrow-zstd-v2.parquet", compression="zstd", data_page_version="2.0",
               use_dictionary=False, use_deprecated_int96_timestamps=True, **small)
polars.from_arrow(table).write_parquet("polars.parquet")

book = openpyxl.Workbook()
sheet = book.active
sheet.title = "Trial"
for row in [["Results of the trial"], [], ["x", "site", "ill", "day"],
            [1.234, 'a, "b"', True, date(2024, 2, 29)], [None, None, False, datetime(1970, 1, 2, 6)], [],
            ["-2.5", "c", True, None]]:
    sheet.append(row)
sheet.merge_cells("B4:B5")
book.create_sheet("Notes").append(["Collected in spring"])
book.save("one-sheet.xlsx")
other = book.create_sheet("Other")
other.append(["z", "w"])
other.append([7, 8])
book.save("two-sheets.xlsx")
