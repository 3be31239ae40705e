# Aliases, unions, type parameters and templates behave as in CPython.
import pickle
from string.templatelib import Interpolation, Template
from typing import Callable, ParamSpec, TypeVar, Union

T = TypeVar("T", covariant=True)
print(dict[T, list[T]][int], tuple[()], [*tuple[int, ...]], list[int]("ab"), list[T].__parameters__, T.__module__)
print(int | None | int, Union[T, "X"], (list[T] | T)[str], int | str == str | int, isinstance(1, str | int))
print(pickle.loads(pickle.dumps([list[int] | None, T])), Callable[ParamSpec("P"), T][[int], str])

type Tree[V: Later, *Ts, **P] = list[Tree[V]]
try:
    class Box[V: Later, *Ts, **P]:
        pass
except NameError:
    print("evaluated too early")
Later = float
V, Ts, P = Box.__type_params__
print(V.__bound__, V.has_default(), P.args, [*Ts], Box.__orig_bases__, Box[int, str, [bytes]])
print(Tree.__value__, Tree.__parameters__, Tree[int], Tree | None, Tree.__module__)

for action in [lambda: list[int][int], lambda: list[T][int, int], lambda: int | 1, lambda: TypeVar("U", int)]:
    try:
        action()
    except TypeError as error:
        print(error)

template = t"a{1 + 1!r:>{3}}" + Template("b", "c", Interpolation(5, "five"))
print(template, list(template), template.values)
