# tokenize gives CPython's tokens and errors, and reads no further than it must.
import io
import tokenize

for source in [
    "if é:  # note\r\n\tx = (1,\n  0x_f) \\\n + 1.5j",
    "f'a{{b}}{c!r:>{d}}' t'''\n{e}'''\n\n# last",
    "'''open", "(1,\n", "1_", "if x:\n    a\n  b\n",
]:
    try:
        for token in tokenize.generate_tokens(io.StringIO(source, newline="").readline):
            print(tokenize.tok_name[token.exact_type], ascii(token[1:]))
    except (tokenize.TokenError, IndentationError) as error:
        print(type(error).__name__, error)

lines = iter(["a\n", "b\n"])
print(next(tokenize.generate_tokens(lines.__next__)).string, list(lines))
