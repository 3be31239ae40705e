# Dates and durations count, round, compare and print alike across the whole calendar and across a change of offset.
import os
import pickle
import random
import time
from datetime import UTC, date, datetime, timedelta, timezone

rng = random.Random(1)
for _ in range(8):
    moment = datetime.min + timedelta(rng.randrange(3_652_059), rng.random() * 86400)
    zoned = moment.replace(tzinfo=timezone(timedelta(minutes=rng.randrange(-900, 900))))
    print(zoned, tuple(moment.isocalendar()), zoned.astimezone(UTC).strftime("%Y %j %a %f %:z"), zoned.timestamp())
    assert datetime.fromisoformat(zoned.isoformat()) == zoned == pickle.loads(pickle.dumps(zoned))
    assert hash(zoned) == hash(zoned.astimezone(UTC))

tick = timedelta(microseconds=1)
print([(count * tick / 2).microseconds for count in range(6)], timedelta(microseconds=2.5), -tick, repr(tick * -1e9))
print(divmod(timedelta(days=3), timedelta(hours=-7)), date.fromisoformat("2020W537"), date(2000, 3, 1) - date.min)

os.environ["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
time.tzset()
for wall in (datetime(2024, 11, 3, 1, 30), datetime(2024, 3, 10, 2, 30)):
    for fold in (0, 1):
        stamp = wall.replace(fold=fold).timestamp()
        print(stamp, repr(datetime.fromtimestamp(stamp)), wall.replace(fold=fold).astimezone().tzname())

for attempt in (lambda: date(2023, 2, 29), lambda: date.max + timedelta(1), lambda: moment < zoned):
    try:
        attempt()
    except (ValueError, OverflowError, TypeError) as error:
        print(type(error).__name__, error)
