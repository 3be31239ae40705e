"""--explore runs a script as it would run alone, and writes a page for it whatever becomes of it."""
import json
import os
import re
import subprocess
import sys
import tempfile
import textwrap

folder = tempfile.TemporaryDirectory()
os.chdir(folder.name)


def krait(*arguments):
    return subprocess.run([sys.executable, "-B", *arguments], capture_output=True, text=True)


def explore(source, status=0):
    """Checks that the script behaves as it does unrecorded, and returns the page's data."""
    with open("script.py", "w") as file:
        file.write(textwrap.dedent(source))
    plain, explored = krait("script.py", "argument"), krait("--explore", "script.py", "argument")
    assert (explored.returncode, plain.returncode) == (status, status), explored.stderr
    assert explored.stdout == plain.stdout, (explored.stdout, plain.stdout)
    assert re.sub(r"krait: wrote .*\n", "", explored.stderr) == plain.stderr, explored.stderr
    with open("script.explore.html") as file:
        data = json.loads(re.search(r'type="application/json">(.*?)</script>', file.read())[1])
    os.remove("script.explore.html")
    return data


def notes(data):
    told = [note for step in data["steps"] for note in step[5] if note[0] != "free"]
    return [f"{kind} {data['codes'][code]['name']}" for kind, _, code, _ in told]


# None of the script's code is run, and none of its objects lives longer or has more references.
explore("""
    import gc, os, sys, weakref
    def tell(name):
        return lambda *arguments: print("called", name)
    HOOKS = "repr str format len iter bool eq hash getattr getattribute getitem index".split()
    hooks = {f"__{name}__": tell(name) for name in HOOKS}
    Meta = type("Meta", (type,), {"__repr__": tell("meta"), "__getattr__": tell("meta")})
    spies = [Meta("Spy", (base,), dict(hooks))() for base in (object, list, dict, str, int, tuple, set, Exception)]
    class Mortal:
        __slots__ = "part", "__weakref__"
        def __del__(self):
            print("freed")
    def work(mortal):
        print(sys.getrefcount(spies), weakref.getweakrefcount(mortal), sys._getframe().f_back.f_back, sys.gettrace())
        yield
    job = work(Mortal())
    next(job)
    del job
    print("after", sys.argv, __name__)
    cycle = Mortal()
    cycle.part = cycle
    del cycle
    gc.collect()
    os.chdir("/")
""")

# A finalizer is recorded while its caller is half way through releasing its stack.
explore("""
    class Part:
        def __del__(self):
            print("freed")
    class Whole:
        def __init__(self):
            self.parts = [Part(), Part()]
        def __iter__(self):
            return self
        def __next__(self):
            raise StopIteration
    def relay():
        yield from Whole()
    list(relay())
    try:
        print(Whole(), Whole(), Whole(), 1 / 0)
    except ZeroDivisionError:
        pass
""")

stepped_over = explore("import json\nprint(json.dumps([1], default=str), sorted([1], key=lambda n: n))")
assert notes(stepped_over) == ["start <module>", "start <lambda>", "return <lambda>", "return <module>"]
assert "".join(text for text, _ in stepped_over["output"]) == "[1] [1]\n"

failed = explore("def fail():\n    raise ValueError('no')\nfail()", 1)
assert failed["error"] == "ValueError: no" and notes(failed)[-1] == "unwind <module>"
assert explore("raise SystemExit(3)", 3)["steps"]
assert explore("def f(): f()\ntry: f()\nexcept RecursionError: print('deep')")["steps"]
assert explore("x = (", 1)["error"].startswith("SyntaxError")

long = explore("for n in range(30_000):\n    pass\nprint('done')")
assert long["isCutOff"] and len(long["steps"]) == 50_000

big = explore("items = list(range(1_000_000))\ntext = 'x' * 1_000_000\nnumber = 10 ** 100_000")
assert len(json.dumps(big)) < 10_000

# The script is never overwritten, under any of its names.
os.symlink("script.py", "soft.html")
os.link("script.py", "hard.html")
for name in "script.py", "./script.py", "soft.html", "hard.html":
    refused = krait("--explore-output", name, "script.py")
    assert (refused.returncode, "would overwrite the script" in refused.stderr) == (2, True)
with open("script.py") as file:
    assert file.read().startswith("items")
assert krait("--explore-output", "missing/page.html", "script.py").returncode == 2
assert "needs a script" in krait("--explore", "-c", "pass").stderr
assert "can't open file" in krait("--explore", "absent.py").stderr
assert krait("--explore-output=named.html", "script.py").returncode == 0 and os.path.exists("named.html")
