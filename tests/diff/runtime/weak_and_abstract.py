# Weak references and abstract classes let go of what has died, and see what has been registered since.
import abc
import atexit
import gc
import weakref


class Thing:
    def __add__(self, other):
        return "added"


thing = Thing()
first, second = weakref.ref(thing, lambda _: print("first")), weakref.ref(thing, lambda _: print("second"))
proxy = weakref.proxy(thing)
print(weakref.ref(thing) is weakref.ref(thing), first == second, weakref.getweakrefcount(thing), proxy + 1)
thing.cycle = thing
del thing
gc.collect()
try:
    proxy.cycle
except ReferenceError as error:
    print(error, first(), first == second)


class Shape(abc.ABC):
    @abc.abstractmethod
    def area(self): ...


class Child(Thing):
    pass


print(sorted(Shape.__abstractmethods__), isinstance(Child(), Shape))
Shape.register(Thing)
print(isinstance(Child(), Shape), issubclass(int, Shape))
child = weakref.ref(Child)
del Child
gc.collect()
print(child())

frozen = Thing()
frozen.cycle, watcher = frozen, weakref.ref(frozen)
gc.freeze()
del frozen
gc.collect()
print(watcher() is None)
gc.unfreeze()
gc.collect()
print(watcher() is None)

atexit.register(print, "last")
atexit.register(print, "at", "exit", sep="-")
