"""Very deep source is refused, and very long source runs."""

import ast
import symtable

from _harness import raises, survives

DEPTH = 100_000
REFUSALS = SyntaxError, RecursionError, MemoryError

for opening, core, closing in [
    ("(", "1", ")"), ("[", "", "]"), ("{1:", "1", "}"), ("f(", "", ")"), ("x[", "0", "]"), ("-", "1", ""),
    ("not ", "x", ""), ("lambda:", "0", ""), ("2**", "2", ""), ("", "x", "+x"), ("", "x", ".x"), ("", "x", "()"),
    ("x if x else ", "x", ""), ("f'{", "1", "}'"), ("await ", "x", ""), ("lambda x=", "0", ":0"), ("(", "", ""),
    ("[x for x in ", "x", "]"), ("*", "x", ""), ("x = yield ", "", ""), ("if x:", "0", ""), ("", "x", "+x$"),
]:  # fmt: skip
    source = f"{opening!r} * DEPTH + {core!r} + {closing!r} * DEPTH"
    raises(f"compile({source}, '', 'exec')", *REFUSALS)
    survives(f"ast.parse({source})", *REFUSALS)

raises(r"exec(''.join(' ' * n + 'if 1:\n' for n in range(2000)) + ' ' * 2000 + 'pass')", IndentationError)
raises(r"exec(''.join(' ' * n + 'for x in ():\n' for n in range(90)) + ' ' * 90 + 'pass')", SyntaxError)
raises(r"exec('match x:\n case ' + '[' * DEPTH + ']' * DEPTH + ': pass')", *REFUSALS)
survives(r"exec('if 0: pass\n' + 'elif 0: pass\n' * DEPTH)", *REFUSALS)
survives(r"compile('with ' + 'x, ' * DEPTH + 'x: pass', '', 'exec')", *REFUSALS)
survives(r"compile('[x ' + 'for x in x ' * DEPTH + ']', '', 'exec')", *REFUSALS)
survives(r"compile('def f(a: ' + 'x+' * 5000 + 'x): pass', '', 'exec', 0x1000000)", *REFUSALS)
survives(lambda: symtable.symtable("lambda:" * 3000 + "0", "", "eval"), *REFUSALS)


def deep_tree(depth):
    node = ast.Constant(1)
    for _ in range(depth):
        node = ast.UnaryOp(ast.USub(), node, lineno=1, col_offset=0)
    return ast.Expression(node)


raises("compile(deep_tree(DEPTH), '', 'eval')", RecursionError)
survives("repr(deep_tree(DEPTH))", RecursionError)
raises("tree = deep_tree(1); tree.body.operand = tree.body; compile(tree, '', 'eval')", RecursionError)

survives(r"exec('n = 0\n' + 'n += 1\n' * DEPTH); assert n == DEPTH")
survives("x = 1; assert len(eval('[' + 'x,' * DEPTH + ']')) == DEPTH")
survives("x = 1; assert eval('x and ' * 20_000 + '7') == 7")
survives("x = 1; assert eval('x <= ' * 20_000 + 'x')")
survives("assert len(eval('{' + ''.join(f'{n}: -{n},' for n in range(DEPTH)) + '}')) == DEPTH")
survives("x = 1; assert eval('max(' + 'x,' * DEPTH + ')') == 1")
survives("x = 1; assert len(eval('f\"' + '{x}' * DEPTH + '\"')) == DEPTH")
survives("assert len(eval('\"ab\" ' * DEPTH)) == 2 * DEPTH")
survives("exec('x' * 10 * DEPTH + ' = 1')")
survives(r"exec('def f():\n' + ''.join(f' v{n} = {n}\n' for n in range(DEPTH))); f()", SystemError)
survives(r"exec('try: x = 1\nexcept: pass\n' * 10_000)")
raises("eval('9' * DEPTH)", SyntaxError)
survives("compile('2 ** 10 ** 12, 1 << 10 ** 12, \"a\" * 10 ** 12, (0,) * 10 ** 12', '', 'eval')")
