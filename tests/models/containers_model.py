"""list against tuples that are rebuilt at each step, and dict and set against lists that are searched."""

import random

dice = random.Random(3)


class Colliding:
    def __init__(self, value):
        self.value = value

    def __hash__(self):
        return self.value % 3

    def __eq__(self, other):
        return isinstance(other, Colliding) and self.value == other.value


def some_key(kinds):
    n = dice.randrange(40)
    return dice.choice([n, str(n), n << 61, float(n), (n, "x"), Colliding(n), -n][kinds])


def check_list():
    real, model = [], ()
    for _ in range(60):
        value, at, size = dice.randrange(9), dice.randint(-12, 12), len(model)
        more = tuple(dice.choices(range(9), k=dice.randrange(9)))
        part = slice(dice.choice([None, at]), dice.choice([None, dice.randint(-12, 12)]), dice.choice([1, 2, -1, -3]))
        chosen = range(size)[part]
        match dice.randrange(9):
            case 0:
                real.insert(at, value)
                model = (*model[:at], value, *model[at:])
            case 1:
                real += more
                real.append(value)
                model = (*model, *more, value)
            case 2 if -size <= at < size:
                assert real.pop(at) == model[at]
                model = model[:at] + model[at:][1:]
            case 3:
                del real[part]
                model = tuple(item for place, item in enumerate(model) if place not in chosen)
            case 4 if part.step == 1:
                real[part] = more
                model = model[: chosen.start] + more + model[max(chosen.start, chosen.stop) :]
            case 4:
                real[part] = range(len(chosen))
                model = tuple(chosen.index(place) if place in chosen else item for place, item in enumerate(model))
            case 5 if value in model:
                real.remove(value)
                model = model[: model.index(value)] + model[model.index(value) + 1 :]
            case 6:
                real.sort(key=lambda item: item % 3, reverse=at < 0)
                model = tuple(item for key in (0, 1, 2)[:: -1 if at < 0 else 1] for item in model if item % 3 == key)
            case 7:
                real.reverse()
                model = tuple(model[-1 - place] for place in range(size))
            case 8 if size < 100:
                real *= value % 3 + 1
                model *= value % 3 + 1
        assert tuple(real) == model and real[part] == [model[place] for place in range(len(model))[part]]
        assert real.count(value) == sum(item == value for item in model)


def check_dict(real, kinds):
    keys, values = [], []
    for step in range(300):
        # The keys are of one kind at first, which dicts store differently.
        key = some_key(kinds if step < 200 else slice(None))
        at = keys.index(key) if key in keys else None
        assert real.get(key) == (None if at is None else values[at]) and (key in real) == (at is not None)
        match dice.randrange(8):
            case 0 | 1 | 2 | 3 if at is None:
                real[key] = step
                keys.append(key)
                values.append(step)
            case 0:
                real |= {key: step}
                values[at] = step
            case 1:
                assert real.setdefault(key, step) == values[at]
            case 4 | 5 if at is not None:
                assert real.pop(key) == values.pop(at)
                del keys[at]
            case 6 if keys:
                assert real.popitem() == (keys.pop(), values.pop())
            case 7:
                assert real.copy() == real == dict(zip(keys[::-1], values[::-1]))
        assert list(real) == keys and list(reversed(real.values())) == values[::-1] and len(real) == len(keys)


def unique(items):
    return [item for at, item in enumerate(items) if item not in items[:at]]


def check_set(kinds):
    real, model = set(), []
    for _ in range(60):
        others = unique([some_key(kinds) for _ in range(dice.randrange(1, 25))])
        other = dice.choice([set, frozenset])(others)
        common = [item for item in model if item in others]
        assert (real <= other, real >= other) == (len(common) == len(model), len(common) == len(others))
        assert real.isdisjoint(others) == (not common)
        name, rule = dice.choice([("or", any), ("or", any), ("and", all), ("xor", sum), ("sub", None)])
        sides = [(item, (item in model, item in others)) for item in unique(model + others)]
        model = [item for item, side in sides if (rule(side) == 1 if rule else side == (True, False))]
        assert getattr(real, f"__{name}__")(other) == getattr(real, f"__i{name}__")(other)
        if model and dice.random() < 0.5:
            model.remove(real.pop())
        assert len(real) == len(list(real)) == len(model) and all(item in real for item in model)
        assert hash(frozenset(real)) == hash(frozenset(model[::-1]))


for _ in range(50):
    check_list()
for kinds in [slice(0, 1), slice(1, 2), slice(0, 2), slice(None)] * 2:
    check_dict({}, kinds)
    check_dict(vars(type("Plain", (), {})()), kinds)
    check_set(kinds)
