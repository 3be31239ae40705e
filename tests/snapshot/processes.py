"""A snapshot goes on in another process, with what it needs of __main__."""
import os
import sys

from _support import run, run_all
from krait import snapshot

RESUME = "from krait import snapshot\nprint(list(snapshot.load('job.snapshot')))"


def test_a_loop_a_try_and_a_yield_from():
    source = """
        from krait import snapshot

        def running_total(numbers):
            total = 0
            for number in numbers:
                total += number
                yield total
            return total

        def report(numbers):
            try:
                total = yield from running_total(numbers)
                yield f"total {total}"
            finally:
                print("report closed")

        job = report([1, 2, 3, 4])
        print(next(job), next(job))
        snapshot.dump(job, "job.snapshot")
        print(list(job))
    """
    assert run("save.py", source) == "1 3\nreport closed\n[6, 10, 'total 10']\n"
    assert run("resume.py", RESUME) == "report closed\n[6, 10, 'total 10']\n"


def test_definitions_of_main_travel_with_the_generator():
    source = """
        import abc, collections, dataclasses, enum, functools, sys, threading, typing, xml.sax.saxutils
        from krait import snapshot

        SCALE = 10
        unused = threading.Lock()
        Pair = collections.namedtuple("Pair", "left right")

        class Colour(enum.Enum):
            RED = 1
            GREEN = 2
            def other(self):
                return Colour(3 - self.value)

        class Mode(enum.IntFlag):
            READ = 1
            WRITE = 2

        class Shape(abc.ABC):
            __slots__ = ("name",)
            def __init__(self):
                self.name = "shape"
            @abc.abstractmethod
            def area(self): ...
            @property
            def double(self):
                return 2 * self.area()

        class Square(Shape):
            def __init__(self, side: int):
                super().__init__()
                self.side = side
            def area(self):
                return self.side**2 * SCALE
            @classmethod
            def unit(cls):
                return cls(1)

        @dataclasses.dataclass(frozen=True)
        class Point[T]:
            x: T
            tags: tuple = dataclasses.field(default_factory=tuple)

        class Row(typing.NamedTuple):
            cell: int

        type Tree = list[Tree] | Key
        Key = typing.NewType("Key", int)

        class Entry(typing.TypedDict):
            tree: Tree

        class Stop(Exception):
            pass

        @functools.cache
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        def job(out=sys.stdout):
            square, colour, points, mode = Square(3), Colour.RED, {Point(1)}, Mode.READ | Mode.WRITE
            try:
                raise Stop
            except Stop:
                yield
                yield isinstance(sys.exception(), Stop), out is sys.stdout
            yield square.double, square.name, Square.unit().area(), isinstance(square, Shape)
            yield colour.other(), colour is Colour.RED, list(Colour), Mode.READ in mode, Mode(2)
            yield Point(1) in points, dataclasses.replace(Point(2), x=3), dataclasses.asdict(Point(4))
            yield Entry(tree=[Key(1)]), Tree.__value__.__args__[0]
            yield Pair(1, 2), Row(3), fibonacci(50), xml.sax.saxutils.escape("<")

        running = job()
        next(running)
        snapshot.dump(running, "job.snapshot")
        twin = snapshot.clone(running)
        rest = list(running)
        assert list(twin) == list(snapshot.load("job.snapshot")) == rest
        print(rest)
    """
    expected = run("save.py", source)
    assert run("resume.py", RESUME) == expected


def test_a_restarted_script_keeps_its_own_definitions():
    source = """
        import os, sys
        from krait import snapshot

        RUN = sys.argv[1]
        UNSET = object()

        class Item:
            pass

        def job():
            item, best = Item(), UNSET
            while best is UNSET:
                yield RUN, item

        running = snapshot.load("restart") if os.path.exists("restart") else job()
        run, item = next(running)
        print(run, type(item) is Item)
        snapshot.dump(running, "restart")
    """
    assert [run("restart.py", source, turn) for turn in "12"] == ["1 True\n", "2 True\n"]


def test_the_sample_of_format_1_still_opens():
    """Never write this file again: it stands for the snapshots that users have kept."""
    log, jobs = snapshot.load(os.path.join(sys.path[0], "format_1.snapshot"))
    assert list(jobs["totals"]) == [6, 10, "total 10"]
    assert list(jobs["handling"]) == [("Refusal", "no", 7), [("b", 2)], [12, 14, 16], "c"]
    assert list(jobs["new"]) == [1, 4] and list(jobs["finished"]) == []
    assert jobs["waiting"].send(1) == "second"
    assert log == ["closed"]


run_all(globals())
