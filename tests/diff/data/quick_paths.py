"""Inputs on both sides of the lengths at which searching, splitting and coding change their methods."""

import base64
import hashlib
import json
import pickle
import random
import re

rng = random.Random(3)
PATTERNS = ["ab|ba,", r"(?i)a[b中]{2}\b", r"(?:a,?){3}b", r"[ab]\n?[ab] (?=a)", r"\w\w,|é{2}", r"(a)?(?(1)bb|,,)"]
WORK = {
    "find": lambda s, t: (s.find(t), s.rfind(t), s.count(t), s.startswith(t), s.replace(t[0], "中")),
    "split": lambda s, t: (s.split(t[0]), s.split(t[0], 2), s.split(t), s.splitlines(True)),
    "classes": lambda s, t: (s.isalpha(), (t * 40).isalpha(), s.translate({97: "z", 44: None}), [s, 10**12, -1]),
    "codecs": lambda s, t: [s.encode(name).decode(name) == s and s.encode(name) for name in ("utf-8", "utf-16", "gbk")],
    "base64": lambda s, t: (coded := base64.encodebytes(s.encode()), base64.b64decode(coded), s.encode().hex()),
    "json": lambda s, t: (text := json.dumps({s: [t, len(s), 0, 10**18]}), json.loads(text)),
    "pickle": lambda s, t: pickle.loads(pickle.dumps([[s[n:], t] for n in range(len(s))])),
    "re": lambda s, t: [[match.span() for match in re.finditer(pattern, s)] for pattern in PATTERNS],
    "compare": lambda s, t: (list(s) < list(s[:-1] + t), list(s) == list(s[:-1] + t[0]), len(s) % -7.0, -len(s) // 3.0),
}
for name, work in WORK.items():
    digest = hashlib.md5()
    for _ in range(250):
        alphabet = rng.choice(["ab", "ab, \n\r", "aab,é'\"", "aaab,中 \n"])
        text, needle = ("".join(rng.choices(alphabet, k=k)) for k in (rng.randrange(300), rng.randint(1, 10)))
        digest.update(repr(work(text, needle)).encode())
    print(name, digest.hexdigest())
