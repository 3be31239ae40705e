import copy
from datetime import date, datetime, timedelta

OPERATORS = ["sub", "truediv", "floordiv", "mod", "divmod"]


def declining(base):
    return type("Declining", (base,), {f"__{name}__": lambda *_: NotImplemented for name in OPERATORS})


print(declining(date)(2020, 3, 1) - date(2020, 2, 1), declining(datetime)(2020, 3, 1) - datetime(2020, 2, 1, 6))
week, days = declining(timedelta)(7), timedelta(2)
print(week - days, week / days, week // days, week % days, divmod(week, days))
print(date(2020, 1, 1).__rsub__(days), datetime(2020, 1, 1).__rsub__(date(2020, 1, 1)), days.__rtruediv__(2))


class Stubborn(datetime):
    def replace(self, **changes):
        return self


print(repr(copy.replace(Stubborn(2020, 1, 1), hour=5)))
