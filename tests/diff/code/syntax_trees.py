# Trees come out of the parser as in CPython, go back into the compiler, and are checked on the way in.
import ast
import copy
import symtable

SOURCE = """
@d
async def f[T](a, /, b=1, *c: T, d, **e) -> u"x" f"{a!r:>{b}} {c=}":
    return [x async for x in a if 1 < x <= 2], t"{b}"
match a:
    case {1: [x, *_], **r} | C(x, y=r): pass
"""
tree = ast.parse(SOURCE)
print(ast.dump(tree, include_attributes=True))
print(compile(copy.deepcopy(tree), "f", "exec") == compile(SOURCE, "f", "exec"))
print(tree, ast.Name("x"), copy.replace(ast.Name("x"), id="y"), ast.Dict._field_types, ast.arg.__doc__)
print(ast.dump(ast.parse("'%s' % (a,), __debug__", mode="eval", optimize=1)))
print(ast.dump(ast.parse("(int, *str) -> None", mode="func_type")))
print(ast.dump(ast.parse("x = 1  # type: int\ny  # type: ignore[z]", type_comments=True)))
for node in [
    ast.Name("x", ast.Store()), ast.Name("None"), ast.Constant([]), ast.BoolOp(ast.And(), []),
    ast.List([None]), ast.Tuple(()), ast.ListComp(ast.Constant(1), []), ast.Pass(), ast.Constant((1, frozenset({2}))),
]:
    try:
        print(eval(compile(ast.fix_missing_locations(ast.Expression(node)), "f", "eval")))
    except (TypeError, ValueError) as error:
        print(type(error).__name__, error)
function = symtable.symtable("def f(a):\n b = c\n return lambda: a", "f", "exec").get_children()[-1]
print(function.get_locals(), function.get_globals(), function.get_children()[-1].get_frees())
