"""pydantic, whose core is written with PyO3."""

import datetime
import gc
import weakref

import pydantic
from pydantic_core import SchemaValidator, core_schema


class Order(pydantic.BaseModel):
    number: int
    placed: datetime.datetime
    prices: list[float] = []

    @pydantic.field_validator("number")
    @classmethod
    def positive(cls, number):
        assert number > 0, "not positive"
        return number


order = Order.model_validate_json('{"number": 123456789012345678901234567890, "placed": "2024-05-06T07:08:09+01:00"}')
assert order.number == 123456789012345678901234567890 and order.placed.utcoffset() == datetime.timedelta(hours=1)
order = Order(number="7", placed=datetime.datetime(2024, 1, 2), prices=[1, "2.5"])
assert order.model_dump_json() == '{"number":7,"placed":"2024-01-02T00:00:00","prices":[1.0,2.5]}'
try:
    Order(number=0, placed="never")
except pydantic.ValidationError as error:
    assert [detail["type"] for detail in error.errors()] == ["assertion_error", "datetime_from_date_parsing"]
else:
    raise AssertionError


class Checker:
    def __init__(self):
        self.validator = SchemaValidator(core_schema.no_info_plain_validator_function(self.check))

    def check(self, value):
        return value + 1


# The cycle passes through an object of the extension's.
checker = Checker()
assert checker.validator.validate_python(1) == 2
link = weakref.ref(checker)
del checker
gc.collect()
assert link() is None
