"""An event loop."""

import asyncio


async def numbers():
    for number in range(3):
        yield await asyncio.sleep(0.001, number)


async def collect():
    return [number async for number in numbers()]


async def main():
    print(await asyncio.gather(collect(), collect()))


asyncio.run(main())
