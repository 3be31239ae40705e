# Hot code borrows references and leaves objects unmade, yet each dies when it would have.
import weakref

log = []


class Noisy:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        log.append(self.name)


class Holder:
    def __init__(self, item):
        self.item = item


def replace_while_borrowed(loud):
    holder = Holder([0])
    for i in range(3000):
        old = holder.item
        holder.item = Noisy(i) if i >= loud else [i]
        log.append("replaced") if i >= loud else None
        old = None
        log.append("dropped") if i >= loud else None


replace_while_borrowed(2997)
print(log)


def consume(value):
    del value
    log.append("callee")


def temporaries(loud):
    for i in range(3000):
        del log[:]
        consume(Noisy("argument") if i >= loud else Holder(i))
        first, _ = (i, Noisy("pair") if i >= loud else None)
        _ = None
        log.append("end")
    return log


print(temporaries(2999), temporaries(0))


def shrinking():
    total = 0
    for turn in range(300):
        items = [[n] for n in range(10)]
        for index, item in enumerate(items):
            items.pop()
            total += item[0] + index
        items = [[n] for n in range(10)]
        for item in reversed(items):
            del items[-2:]
            total += item[0]
    return total


print(shrinking())


def guarded(limit):
    try:
        yield from range(limit)
    finally:
        log.append("closed")


def plain(limit, token):
    for n in range(limit):
        yield n


def abandoned():
    alive = 0
    for turn in range(2000):
        del log[:]
        for n in guarded(5):
            if n == 2:
                break
        token = Holder(turn)
        link = weakref.ref(token)
        for n in plain(5, token):
            token = None
            alive += link() is not None
            if n == 2:
                break
        alive += 100 * (link() is not None)
    return alive, log


print(abandoned())


def identities():
    nan = float("inf") - float("inf")
    same = 0
    for i in range(3000):
        pair = (i, i)
        other = pair
        product = nan * i
        copy = product
        same += (other is pair) + (copy in [product]) + (1e-200 * i == 1e-200 * i)
    return same


print(identities())
