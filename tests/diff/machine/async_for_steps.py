# `async for` steps an async generator without an awaitable until that generator really waits.
import sys
import types


@types.coroutine
def pause(label):
    return (yield label)


async def source(log):
    try:
        for number in range(4):
            yield number
            if number == 1:
                log.append(await pause("inside"))
    finally:
        log.append("closed")


async def relay(items):
    async for item in items:
        yield item * 10


async def consume(items, log):
    async for item in items:
        log.append((item, items.ag_running))
    return "done"


def start():
    log = []
    items = relay(source(log))
    task = consume(items, log)
    print(task.send(None), type(task.cr_await).__name__, type(items.ag_await).__name__, items.ag_running)
    return task, items, log


def finish(step, items, log):
    try:
        step()
    except BaseException as error:
        print(repr(error), log, items.ag_running, items.ag_frame)


task, items, log = start()
finish(lambda: task.send("sent"), items, log)
task, items, log = start()
finish(lambda: task.throw(KeyError("thrown")), items, log)
task, items, log = start()
print(task.close(), log, items.ag_running)


async def reenter():
    yield 1
    async for _ in itself:
        pass


itself = reenter()
finish(lambda: consume(itself, []).send(None), itself, [])


async def begin_tracing():
    yield 1
    sys.settrace(lambda *_: None)
    yield 2
    yield await pause("traced")
    sys.settrace(None)


items, log = begin_tracing(), []
task = consume(items, log)
print(task.send(None))
finish(lambda: task.send(3), items, log)
