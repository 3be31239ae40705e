"""msgpack, orjson, PyYAML, markupsafe under jinja2, and charset-normalizer, each through its compiled half."""

import charset_normalizer
import charset_normalizer.md
import jinja2
import markupsafe
import msgpack
import orjson
import yaml

data = {"numbers": [0, -1, 2**63, 1.5, 1e300], "text": "naïve ☃", 7: [None, True, {"nested": b"\0"}]}
assert msgpack.Packer.__module__ == "msgpack._cmsgpack"
assert msgpack.unpackb(msgpack.packb(data), strict_map_key=False) == data
assert msgpack.packb([1, "a"]) == b"\x92\x01\xa1a"
assert yaml.load(yaml.dump(data, Dumper=yaml.CSafeDumper), Loader=yaml.CSafeLoader) == data

# orjson shortens its large buffer in place, so that the runtime frees it as a small one.
for length in range(0, 20_000, 97):
    assert orjson.loads(orjson.dumps(["x" * length, length, 0.5])) == ["x" * length, length, 0.5]

assert markupsafe._escape_inner.__module__ == "markupsafe._speedups"
assert jinja2.Environment(autoescape=True).from_string("{{ x }}").render(x="<é & ☃>") == "&lt;é &amp; ☃&gt;"

text = "Всеки човек има право на образование. Образованието трябва да бъде безплатно."
assert charset_normalizer.md.__spec__.origin.endswith(".so")
assert str(charset_normalizer.from_bytes(text.encode("cp1251")).best()) == text
