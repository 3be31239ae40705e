# A signal that comes during a native call is raised by that call, inside the same `try`.
import ctypes
import functools
import signal

send = ctypes.CDLL(None)["raise"]
signal.signal(signal.SIGINT, signal.default_int_handler)
number = int(signal.SIGINT)


def clean_up(log):
    log.append("cleaned up")


for statement in (
    "send(number)",
    "send(*[number])",
    "functools.partial(send, number)()",
    "list(map(send, [number]))",
    "next(map(send, [number]))",
    "log.extend(filter(send, [number]))",
):
    source = f"""
def interrupted(log):
    try:
        try:
            {statement}
        finally:
            clean_up(log)
    except KeyboardInterrupt:
        log.append("caught")
    return log
"""
    namespace = {"send": send, "number": number, "functools": functools, "clean_up": clean_up}
    exec(source, namespace)
    print(statement, {tuple(namespace["interrupted"]([])) for _ in range(40)})
