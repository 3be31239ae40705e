"""A frame that can pause."""

from collections.abc import Iterator


def light() -> Iterator[str]:
    yield "red"
    waited = 30
    yield "green"
    print("waited", waited)


signal = light()
print(next(signal))
print(next(signal))
print(next(signal, "off"))
