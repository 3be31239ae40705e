# pow() asks a Decimal modulus, and the current context follows tasks and threads.
import contextvars
import threading
from decimal import Context, Decimal, localcontext, setcontext


class Plain(Decimal):
    pass


class Own(Decimal):
    def __pow__(self, other, modulus=None):
        return "own"


for base, modulus in [(2, Decimal(5)), (2, Plain(5)), (2, Own(5)), (2, "5"), ("2", Decimal(5))]:
    try:
        print(repr(pow(base, 3, modulus)))
    except TypeError as error:
        print(error)


def third(precision=None):
    if precision:
        setcontext(Context(prec=precision))
    print(Decimal(1) / 3)


third(4)
contextvars.Context().run(third)
contextvars.copy_context().run(third, 2)
for precision in (3, None):
    thread = threading.Thread(target=third, args=(precision,))
    thread.start()
    thread.join()
with localcontext(prec=6):
    third()
third()
