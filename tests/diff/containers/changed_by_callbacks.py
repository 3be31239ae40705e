"""A comparison or a finalizer may empty the container that is using it."""

import heapq
from collections import deque


class Meddler:
    def __init__(self, victim):
        self.victim = victim

    def __hash__(self):
        return 1

    def __eq__(self, other):
        self.victim.clear()
        return False

    __lt__ = __eq__


def attempt(make, action):
    container = make([])
    fill = container.update if isinstance(container, set) else container.extend
    fill([Meddler([]), Meddler([]), Meddler([])])
    for item in container:
        item.victim = container
    try:
        result = action(container, Meddler(container))
    except Exception as error:
        result = repr(error)
    print(make.__name__, result, len(container))


for make in (list, deque, set):
    attempt(make, lambda container, item: item in container)
    attempt(make, lambda container, item: container == make([item, Meddler([]), Meddler([])]))
for make in (list, deque):
    attempt(make, make.count)
    attempt(make, make.index)
    attempt(make, make.remove)
attempt(set, set.add)
attempt(set, set.discard)
attempt(list, heapq.heappush)


class Witness:
    def __del__(self):
        print("finalizer sees", len(items), items[0])


items = [Witness(), Witness(), 3]
items[:2] = [1, 2]
items = [Witness(), 2, 3]
del items[::2]
