"""Source runs however an editor saved it, and a stale or cut-off .pyc file never runs."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = 'def 问候(名):\n    文 = """a\nb"""\n    return 名 + \\\n        文\nprint(ascii(问候("中")))\n'
PRINTED = "'\\u4e2da\\nb'\n"


def krait(*arguments):
    result = subprocess.run([sys.executable, "-E", *arguments], capture_output=True, text=True, encoding="utf-8")
    return result.stdout or result.stderr


with tempfile.TemporaryDirectory(prefix="文件 ") as folder:
    os.chdir(folder)
    script = Path("脚本.py")
    for contents in [
        PROGRAM.encode("utf-8-sig"),
        PROGRAM.replace("\n", "\r\n").encode("utf-8-sig"),
        PROGRAM.replace("\n", "\r").encode(),
        PROGRAM.replace("    ", "\t").encode(),
        PROGRAM.replace("print", "\f\n\fprint").encode(),
        PROGRAM.rstrip().encode(),
        (PROGRAM + "  # the end").encode(),
        ("# coding: gbk\r\n" + PROGRAM).encode("gbk"),
        ("#!/usr/bin/env python\n# vim: set fileencoding=gb18030 :\n" + PROGRAM).encode("gb18030"),
    ]:
        script.write_bytes(contents)
        assert krait(script) == krait("-B", "-c", "import 脚本") == PRINTED, contents

    script.write_bytes(b"# -*- coding: latin-1 -*-\nprint(ord('\xe9'))\n")
    assert krait(script) == "233\n"
    for contents, cause in [
        (PROGRAM.encode("gbk"), "Non-UTF-8 code"),
        (PROGRAM.encode("utf-16"), "SyntaxError"),
        (b"# coding: nonsense\n", "nonsense"),
        (b"# coding: ascii\n'\xe9'\n", "ascii"),
        (b"if 1:\n\tx = 1\n        y = 2\n", "TabError"),
        (b"if 1:\n \t  x = 1\n    y = 2\n", "unindent does not match"),
    ]:
        script.write_bytes(contents)
        assert cause in (report := krait(script)) and script.name in report, report

    module = Path("module.py")
    module.write_text("print('old')")
    assert krait("-c", "import module") == "old\n"
    [cached] = Path("__pycache__").glob("module.*")
    module.write_text("print('newer')")
    assert krait("-c", "import module") == "newer\n"
    whole = cached.read_bytes()
    for length in 0, 3, 15, 16, 17, len(whole) // 2, len(whole) - 1:
        cached.write_bytes(whole[:length])
        report = krait("-c", "import module")
        assert report == "newer\n" if length < 16 else "\nEOFError: " in report, report
    os.chdir("/")
