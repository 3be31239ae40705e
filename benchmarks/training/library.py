"""Large bodies of ordinary Python, for the compiler's profile: the library's own tools, on the library's own source."""

import _pydatetime
import _pydecimal
import argparse
import ast
import configparser
import difflib
import dis
import email
import email.policy
import fractions
import html.parser
import inspect
import io
import json
import pickle
import plistlib
import pydoc
import re
import statistics
import textwrap
import tokenize
import unittest.mock
import urllib.parse
import xml.dom.minidom

MODULES = [argparse, ast, configparser, difflib, fractions, inspect, pickle, plistlib, statistics, unittest.mock]


def describe(node):
    fields = {name: value for name, value in ast.iter_fields(node) if isinstance(value, str | int)}
    return {"kind": type(node).__name__, "parts": [describe(part) for part in ast.iter_child_nodes(node)]} | fields


for module in MODULES:
    source = inspect.getsource(module)
    tree = ast.parse(source)
    rewritten = ast.unparse(tree)
    list(difflib.unified_diff(source.splitlines(), rewritten.splitlines()))
    tokenize.untokenize(tokenize.generate_tokens(io.StringIO(source).readline))
    dis.dis(compile(tree, module.__name__, "exec"), file=io.StringIO())
    html.parser.HTMLParser().feed(pydoc.HTMLDoc().docmodule(module))
    textwrap.fill(source, 60)
    for word in set(re.findall(r"\b[a-z]+_\w+", source)):
        urllib.parse.urlsplit(f"https://example.org/{word}?q={urllib.parse.quote(word + ' é')}")

    data = describe(tree)
    pickle.loads(pickle.dumps(json.loads(json.dumps(data, default=str))))
    xml.dom.minidom.parseString(plistlib.dumps(json.loads(json.dumps(data["parts"][:12]).replace("\\u00", "")))).toxml()

    for number in range(60):
        message = email.message.EmailMessage()
        message["Subject"], message["To"] = f"Étude {number}", "Ann <ann@example.org>, bob@example.org"
        message.set_content(source[number * 50 :][:500])
        email.message_from_bytes(bytes(message), policy=email.policy.default).get_content()
        unittest.mock.MagicMock().method(number, key=module).other.assert_not_called()
        (_pydecimal.Decimal(number) / 7).sqrt()
        statistics.variance(fractions.Fraction(step, number + 1) for step in range(30))
        (_pydatetime.datetime(2020, 1, 1) + _pydatetime.timedelta(hours=number)).isoformat()
