"""What cannot be saved or read is refused with its cause, and neither the generator nor the old file is harmed."""
import io
import itertools
import os
import pickle
import random
import resource
import signal
import socket
import threading

import _frames
from _support import complaint, folder, run_all
from krait import snapshot
from krait.snapshot import _envelope, _rebuild

LOCK = threading.Lock()
PATH = os.path.join(folder.name, "job.snapshot")


def listen():
    with socket.socket() as connection:
        yield connection.family.name
        yield "still running"


def started(job):
    next(job)
    return job


def test_the_function_and_the_variable_are_named():
    snapshot.dump("earlier state", PATH)
    job = started(listen())
    said = complaint(pickle.PicklingError, snapshot.dump, [(letter for letter in "a"), {"job": job}], PATH)
    assert said.startswith("cannot save listen: its variable 'connection' cannot be pickled"), said
    assert (next(job), snapshot.load(PATH)) == ("still running", "earlier state")


def test_globals_and_the_stack_are_named():
    def locked():
        with threading.Lock():
            yield

    def helper():
        return LOCK

    assert "locked: a value on its stack" in complaint(pickle.PicklingError, snapshot.dumps, started(locked()))
    assert "helper: its global 'LOCK'" in complaint(pickle.PicklingError, snapshot.dumps, (helper() for _ in "a"))


def test_a_running_generator():
    def selfish():
        yield complaint(pickle.PicklingError, snapshot.dumps, (yield))

    job = started(selfish())
    assert job.send(job).endswith("selfish: it is running")


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    snapshot.dump("earlier state", PATH)
    os.chmod(PATH, 0o640)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    complaint(OSError, snapshot.dump, bytes(100_000), PATH)
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (snapshot.load(PATH), os.listdir(folder.name)) == ("earlier state", ["job.snapshot"])
    snapshot.dump("later state", PATH)
    assert (snapshot.load(PATH), os.stat(PATH).st_mode & 0o777) == ("later state", 0o640)


def refusal(data):
    return complaint(pickle.UnpicklingError, snapshot.loads, data)


def test_any_cut_and_any_changed_byte():
    data = snapshot.dumps(letter for letter in "abc")
    for place in range(len(data)):
        assert "cut off" in refusal(data[:place])
        refusal(data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :])
    assert "checksum" in refusal(data[:-1] + b"?")
    assert "newer format 2" in refusal(data[:8] + b"\2" + data[9:])
    assert "not a snapshot" in refusal(pickle.dumps("a plain pickle"))


def nested(cells):
    for number in range(3):
        try:
            cells.append(lambda: number)
            raise KeyError(number)
        except KeyError:
            yield max(1, (yield from "ab"))


def sealed(*objects):
    file = io.BytesIO()
    pickler = pickle.Pickler(file)
    for obj in objects:
        pickler.dump(obj)
    return _envelope.header(file.getvalue()) + file.getvalue()


def test_pickles_that_pass_the_checksum_are_still_checked():
    assert "cannot restore" in refusal(sealed("no list of generators follows"))
    assert "expected a generator" in refusal(sealed(None, [(1, started, None, (0, (), (), None, 0))], []))


def test_a_state_must_fit_its_code():
    def filled(state, job=None):
        job = job or _frames.blank(origin)
        _frames.fill(job, origin, tuple(state), _rebuild.Absent)
        return job

    def current():
        return list(_frames.generator_state(started(nested([])), _rebuild.Absent)[1])

    origin = _frames.origin(nested.__code__, globals())
    offset, variables, stack, handled, _ = state = current()
    assert "does not rest at offset" in complaint(ValueError, filled, [offset + 2, *state[1:]])
    assert "variables" in complaint(ValueError, filled, [offset, variables[1:], *state[2:]])
    assert "its stack" in complaint(ValueError, filled, [offset, variables, stack[1:], handled, 0])
    assert "no blank" in complaint(ValueError, filled, state, nested([]))
    complaint(TypeError, filled, [offset, variables, stack, "no exception", 0])
    assert "never yields" in complaint(ValueError, _frames.blank, started)

    # Wrong values in the right places may raise anything, but must not crash.
    chance = random.Random(4)
    for _ in range(3000):
        state, part = current(), chance.choice([1, 2])
        values = list(state[part])
        values[chance.randrange(len(values))] = chance.choice([_rebuild.Absent, None, -1, 10**9, "", len, KeyError()])
        state[part] = tuple(values)
        try:
            list(filled(state))
        except Exception:
            pass


def test_an_iterators_state_must_be_safe_to_go_on_from():
    for cls, state in [
        (itertools.product, ((("a",),), ((5,), 0))),
        (itertools.combinations, (("a", "b"), 2, ((1, 1), 1))),
        (itertools.permutations, (("a",), 3, ((0,), 1))),
        (itertools.count, (1,)),
        (list, ()),
    ]:
        complaint(ValueError, _frames.iterator, cls, state)


run_all(globals())
