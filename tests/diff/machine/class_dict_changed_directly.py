# The collector hands out a class's own dict. Changing it must never leave a cache pointing at a freed value.
import gc


class Base:
    def method(self):
        return "first"

    value = [1]


class Child(Base):
    pass


def use(thing):
    return thing.method(), getattr(thing, "value", None)


child = Child()
for _ in range(100):
    use(child)
own = gc.get_referents(Base.__dict__)[0]
own["method"] = lambda self: "second"
del own["value"]
junk = [[n] for n in range(1000)]
Base.other = None  # CPython needs to be told that the class has changed
print(use(child))
print(type(dict.__getitem__).__name__, type(complex.real).__name__, object.__text_signature__)
