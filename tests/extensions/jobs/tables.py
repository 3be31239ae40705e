"""pandas: reads, joins, groups and resamples a table."""

import datetime
import io
import traceback

import pandas as pd

source = "day,shop,amount\n2024-01-01,a,1.5\n2024-01-02,b,2\n2024-02-01,a,4\n"
sales = pd.read_csv(io.StringIO(source), parse_dates=["day"])
joined = sales.merge(pd.DataFrame({"shop": ["a", "b"], "town": ["Oslo", "Århus"]}), on="shop")
assert joined.groupby("town")["amount"].sum().to_dict() == {"Oslo": 5.5, "Århus": 2.0}
assert sales.set_index("day")["amount"].resample("MS").sum().tolist() == [3.5, 4.0]
assert joined.to_json(orient="values").startswith('[[1704067200000,"a",1.5,"Oslo"]')

moment = pd.Timestamp("2024-03-01 12:00", tz=datetime.UTC) + datetime.timedelta(days=1)
assert isinstance(moment, datetime.datetime) and moment == datetime.datetime(2024, 3, 2, 12, tzinfo=datetime.UTC)

try:
    pd.Timestamp("no such day")
except ValueError as error:
    last = traceback.extract_tb(error.__traceback__)[-1]
    assert last.filename.endswith(".pyx") and last.lineno > 0, last
else:
    raise AssertionError
