"""Every part of a suspended frame survives, with shared references kept."""
import asyncio
import contextlib
import copy
import io
import itertools
import pickle
import sys
import traceback
import types
import weakref

from _support import complaint, copied, run_all
from krait import snapshot


def collect(seen):
    while True:
        seen.append((yield len(seen)))


def walk(items):
    for item in items:
        yield item


def test_clones_are_independent_and_shared_references_stay_shared():
    seen = []
    original = collect(seen)
    next(original)
    original.send("a")
    twin = snapshot.clone(original)
    assert (twin.send("b"), twin.send("c"), original.send("z"), seen) == (2, 3, 2, ["a", "z"])
    seen_again, again = copied((seen, original))
    assert (again.send("y"), seen_again, seen) == (3, ["a", "z", "y"], ["a", "z"])


def test_new_finished_and_renamed_generators():
    fresh, spent = walk("ab"), walk("")
    list(spent)
    fresh.__name__ = "stroll"
    fresh, spent = copied((fresh, spent))
    assert (fresh.__name__, fresh.gi_suspended, list(fresh)) == ("stroll", False, ["a", "b"])
    assert (spent.gi_frame, spent.gi_code.co_name, list(spent)) == (None, "walk", [])


def test_closures_share_their_cells():
    def counter():
        count = 0

        def bump():
            nonlocal count
            count += 1

        yield bump
        while True:
            yield count

    for duplicate in copied, snapshot.clone:
        original = counter()
        bump, twin = duplicate((next(original), original))
        bump()
        assert (next(twin), next(original)) == (1, 0)


class Refusal(Exception):
    def __init__(self, who, why):
        super().__init__(f"{who}: {why}")
        self.who = who


def test_the_handled_exception_keeps_its_class_and_context():
    def handling():
        try:
            try:
                1 / 0
            except ZeroDivisionError:
                raise Refusal("me", "no")
        except Refusal as error:
            yield
            yield sys.exception() is error
            raise

    job = handling()
    next(job)
    job = copied(job)
    assert sys.exception() is None and next(job) is True and sys.exception() is None
    try:
        next(job)
    except Refusal as error:
        assert (str(error), error.who, type(error.__context__)) == ("me: no", "me", ZeroDivisionError)
    else:
        raise AssertionError


def test_a_finally_clause_remembers_where_its_exception_arose():
    def failing():
        try:
            raise KeyError
        finally:
            yield sys._getframe().f_lineno

    def last_line(job):
        frame = job.gi_frame
        complaint(KeyError, next, job)
        return frame.f_lineno

    job = failing()
    next(job)
    assert last_line(copied(job)) == last_line(job)


def test_with_blocks_exit_in_the_copy():
    @contextlib.contextmanager
    def noting(log):
        try:
            yield
        finally:
            log.append("exit")

    def guarded(log):
        with noting(log):
            yield

    log = []
    job = guarded(log)
    next(job)
    log_again, again = copied((log, job))
    again.close()
    assert (log_again, log) == (["exit"], [])


def test_iterators_go_on_where_they_were():
    makers = """
        [1,2,3,4]; (1,2,3,4); "abcd"; "一二三四"; b"abcd"; range(4); range(2**70,2**70+4); {1,2,3,4}
        reversed([1,2,3,4]); takewhile(bool,[1,2,3,0,4])
        dict.fromkeys("abcd"); dict.fromkeys("abcd").items(); reversed(dict.fromkeys("abcd")); enumerate("abcd")
        zip("abcd","efgh"); map(lambda x:-x,range(4)); filter(None,range(5)); count(5,2); cycle("ab"); cycle("abc")
        repeat(1,5); repeat(None); accumulate(range(5),initial=3); chain("a","bcd"); starmap(pow,[(2,3)]*4)
        zip_longest("a","bcde"); compress(range(9),cycle([0,1])); dropwhile(bool,[1,0,1,2,3])
        filterfalse(bool,[0,1]*4); islice(count(),1,20,3); batched(range(9),2); pairwise(range(5)); product("ab","cd")
        combinations("abcd",2); combinations_with_replacement("abc",2); permutations("abc",2)
        (list(group) for _,group in groupby("aabcdd"))
    """
    for maker in makers.strip().replace("\n", ";").split(";"):
        job = walk(eval(maker.strip(), vars(itertools).copy()))
        next(job), next(job)
        twin = copied(job)
        rest = list(itertools.islice(job, 10))
        assert rest and list(itertools.islice(twin, 10)) == rest, maker


def test_iterators_stay_tied_to_their_containers():
    table, tasks = {"a": 1, "b": 2}, []
    tasks += walk(table.items()), walk(tasks), "last"
    next(tasks[0]), next(tasks[1]), next(tasks[1])
    table, tasks = copied((table, tasks))
    table["b"] = 20
    assert (next(tasks[0]), next(tasks[1])) == (("b", 20), "last")


def test_a_long_chain_needs_no_recursion():
    def relay(source):
        yield from source

    chain = walk(range(3))
    for _ in range(20_000):
        chain = relay(chain)
    sys.setrecursionlimit(30_000)
    next(chain)
    twin = copied(chain)
    assert list(twin) == list(chain) == [1, 2]


@types.coroutine
def pause(value):
    return (yield value)


class Ticket:
    def __await__(self):
        return pause_twice().__await__()


async def pause_twice():
    return await pause("first") + await pause("second")


async def numbers():
    for number in range(2):
        await pause("inside")
        yield number


async def everything():
    async with contextlib.aclosing(numbers()) as source:
        found = [number async for number in source]
    return found, await Ticket()


def test_coroutines_and_async_generators_at_every_pause():
    job, seen = everything(), []
    try:
        while True:
            seen.append(job.send(1 if seen else None))
            job = copied(job)
    except StopIteration as stop:
        assert (seen, stop.value) == (["inside", "inside", "first", "second"], ([0, 1], 2))


def test_a_coroutine_goes_on_in_an_event_loop():
    async def work():
        await asyncio.sleep(0)
        await asyncio.sleep(0.001)
        return "done"

    job = work()
    job.send(None)
    assert asyncio.run(copied(job)) == "done"


def test_a_traced_generator_is_saved_like_any_other():
    def sums():
        for number in range(3):
            yield number + (yield)

    def trace(*_):
        return trace

    job = sums()
    sys.settrace(trace)
    next(job), job.send(1), next(job)
    traced = copied(job)
    assert traced.send(10) == 11
    sys.settrace(None)
    assert copied(job).send(20) == 21


def test_a_restored_generator_has_a_frame_and_frees_what_it_holds():
    def holding(ticket):
        yield
        yield 1 / 0

    job = holding(Ticket())
    next(job)
    twin = copied(job)
    assert (twin.gi_frame.f_lasti, twin.gi_frame.f_lineno) == (job.gi_frame.f_lasti, job.gi_frame.f_lineno)
    ticket = weakref.ref(twin.gi_frame.f_locals["ticket"])
    del twin
    assert ticket() is None
    try:
        next(copied(job))
    except ZeroDivisionError as error:
        assert "yield 1 / 0" in "".join(traceback.format_exception(error))


def test_the_pickler_can_be_extended():
    class Pickler(snapshot.Pickler):
        def persistent_id(self, obj):
            return "input" if obj is sys.__stdin__.buffer else None

        def reducer_override(self, obj):
            return (str, ("a ticket",)) if isinstance(obj, Ticket) else super().reducer_override(obj)

    class Unpickler(snapshot.Unpickler):
        def persistent_load(self, name):
            return f"the {name}"

    file = io.BytesIO()
    pickler = Pickler(file)
    pickler.dump(walk([sys.__stdin__.buffer, Ticket()]))
    pickler.dump("second")
    file.seek(0)
    unpickler = Unpickler(file)
    assert (list(unpickler.load()), unpickler.load()) == (["the input", "a ticket"], "second")


def test_plain_pickle_and_copy_still_refuse():
    for work in pickle.dumps, copy.copy, copy.deepcopy:
        assert complaint(TypeError, work, walk("")) == "cannot pickle 'generator' object"
    assert complaint(TypeError, pickle.dumps, itertools.count()) == "cannot pickle 'itertools.count' object"


run_all(globals())
