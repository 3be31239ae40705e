# Threads share locks and streams, keep their own locals and contexts, and are done only when those are gone.
import contextvars
import io
import sys
import threading


class Noisy:
    def __del__(self):
        events.append("local dropped")


class Slow(io.RawIOBase):
    data = b""

    def writable(self):
        return True

    def write(self, data):
        threading.Event().wait(0.0005)
        self.data += bytes(data[:3])
        return len(data[:3])


def work(letter):
    global total
    assert not hasattr(local, "value") and variable.get() == "unset"
    local.value = Noisy()
    variable.set(letter)
    for _ in range(5):
        stream.write(letter * 8)
        with lock, lock:
            total += 1


events, total, local, lock = [], 0, threading.local(), threading.RLock()
variable = contextvars.ContextVar("variable", default="unset")
stream = io.BufferedWriter(Slow(), 4)
local.value = "main"
threads = [threading.Thread(target=work, args=(letter,)) for letter in (b"a", b"b", b"c")]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
stream.flush()
records = sorted({stream.raw.data[start : start + 8] for start in range(0, 120, 8)})
print(total, events, local.value, variable.get(), records)

plain = threading.Lock()
print(plain.acquire(), plain.acquire(timeout=0.01), plain.acquire(False), plain.locked())
threading.Timer(0.01, plain.release).start()
print(plain.acquire(timeout=10))

with variable.set("outer"):
    copy = contextvars.copy_context()
    copy.run(variable.set, "inner")
    print(variable.get(), copy[variable])
print(variable.get())

sys.stderr = io.StringIO()
failing = threading.Thread(target=lambda: 1 / 0, name="failing")
failing.start()
failing.join()
lines = sys.stderr.getvalue().splitlines()
print(lines[0], lines[-1])
