# The plain reference and proxy are found again among any number of others, whose callbacks run newest first.
import weakref


class Thing:
    pass


class Special(weakref.ref):
    pass


def note(number):
    return lambda _: calls.append(number)


for plain_first in (True, False):
    thing, calls = Thing(), []
    early = (weakref.ref(thing), weakref.proxy(thing)) if plain_first else None
    others = [Special(thing), *(weakref.ref(thing, note(n)) for n in range(40_000)), Special(thing)]
    plain, proxy = weakref.ref(thing), weakref.proxy(thing)
    others.append(weakref.proxy(thing, note(-1)))
    print(all(weakref.ref(thing) is plain and weakref.proxy(thing) is proxy for _ in range(40_000)))
    print(weakref.getweakrefcount(thing), weakref.getweakrefs(thing)[0] is plain, early is None or early[0] is plain)
    del early, plain, others[5:-3]
    print(weakref.ref(thing)() is thing, weakref.getweakrefcount(thing))
    del thing
    print(calls)
