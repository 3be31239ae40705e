# Each action shows a repeated warning as often as it should, and blames the frame that was asked for.
import warnings


def library():
    warnings.warn("careful", UserWarning, stacklevel=2)


for action in ("default", "always", "module", "once", "ignore", "error"):
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter(action)
        try:
            for _ in range(2):
                library()
                library()
        except UserWarning as error:
            print("raised", error)
    print(action, [warning.lineno for warning in seen])

with warnings.catch_warnings(record=True) as seen:
    warnings.simplefilter("always")
    open(__file__, "rb")
print([(warning.category.__name__, type(warning.source).__name__) for warning in seen])
