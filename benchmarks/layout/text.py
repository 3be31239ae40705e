"""Strings, bytes, regular expressions and files."""

import io
import os
import re
import string
import textwrap

with open(__file__, encoding="utf-8") as file:
    text = file.read() + "naïve 日本語"
words = [word.strip(string.punctuation).lower() for line in text.splitlines() for word in line.split()]
print(len(set(words)), ", ".join(sorted(words)[:9]).title().replace(",", ";").center(70), text.find("io"))
print([word.upper() for word in words if word.startswith("s") and not word.endswith("s") and word.isalpha()])
data = text.encode()
print(data.decode().partition("\n")[0], data.split(b"\n")[2][:5], bytes(bytearray(data[:9])), ord(text[0]), chr(65))
pattern = re.compile(r"(?P<name>[A-Za-z_]\w*)\s*\((.*?)\)|\d+$", re.I | re.M)
print(pattern.findall(text)[:2], [match.span() for match in pattern.finditer(text)][:2], re.split(r"\W+", text)[:3])
print(re.sub(r"(\w)(\w*)", r"\2\1", text)[:40], re.sub(b"[aeiou]", lambda match: match.group(), data)[:9])
buffer = io.StringIO()
buffer.write(textwrap.fill(text[:200], 30) + re.match(r'"+(\w+)', text).group(1))
print(buffer.getvalue()[:20], io.BytesIO(data).read(3), os.path.join(os.path.dirname(__file__), "x"), repr(text[-9:]))
