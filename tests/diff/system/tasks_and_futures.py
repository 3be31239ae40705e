# asyncio's native tasks run, wake and cancel in the same order as CPython's.
import asyncio
import contextvars
import gc

variable = contextvars.ContextVar("variable", default="outer")


async def step(name, count):
    variable.set(name)
    for index in range(count):
        print(variable.get(), index)
        await asyncio.sleep(0)
    return name


async def stubborn():
    try:
        await asyncio.Future()
    except asyncio.CancelledError as error:
        print("cancelled with", error.args, asyncio.current_task().uncancel())
    return "survived"


async def fail():
    raise KeyError("lost")


async def wait_for_self():
    await asyncio.current_task()


async def main():
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(lambda loop, context: print(context["message"], repr(context.get("exception"))))
    print(await asyncio.gather(step("a", 2), step("b", 1)), variable.get())
    eager = asyncio.Task(step("eager", 0), eager_start=True)
    print(eager.done(), eager.get_coro(), eager.get_name(), variable.get())
    task = asyncio.create_task(stubborn(), name=5)
    await asyncio.sleep(0)
    print(sorted(task.get_name() for task in asyncio.all_tasks()), task.cancel("why"), task.cancelling())
    print(await task, task.cancelled())
    asyncio.create_task(fail())
    asyncio.create_task(asyncio.Event().wait())
    await asyncio.sleep(0)
    gc.collect()
    outcome = await asyncio.gather(wait_for_self(), return_exceptions=True)
    print(str(outcome[0]).partition(":")[0])
    future = loop.create_future()
    for callback in print, repr, print:
        future.add_done_callback(callback)
    print(future.remove_done_callback(print))
    future.set_exception(StopIteration(1))
    print(type(future.exception()).__name__, repr(future.exception().__cause__))


asyncio.run(main())


async def hold():
    held = [1]
    print([type(referrer).__name__ for referrer in gc.get_referrers(held)])


asyncio.run(hold())
