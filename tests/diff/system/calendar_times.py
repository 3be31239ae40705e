"""time converts between seconds, tuples and text, in the zone that TZ names."""

import os
import time

os.environ["TZ"] = "EST+05EDT,M3.2.0,M11.1.0"
time.tzset()
print(time.timezone, time.altzone, time.daylight, time.tzname)
for seconds in (0, -0.5, 1_720_000_000):
    local = time.localtime(seconds)
    print(time.gmtime(seconds), local.tm_zone, local.tm_gmtoff, time.mktime(local), time.ctime(seconds))
    print(ascii(time.strftime("%F %T %Z\0\u00e9%j", local)))
print(time.strptime("2024-02-29", "%Y-%m-%d")[:8])
for function, argument in ((time.asctime, (2000, 13, *[1] * 7)), (time.sleep, -1), (time.gmtime, 1e200)):
    try:
        function(argument)
    except (ValueError, OverflowError) as error:
        print(type(error).__name__, error)
