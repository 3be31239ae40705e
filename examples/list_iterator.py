"""A list and an index."""

colours = ["red", "green"]
cursor = iter(colours)
print(next(cursor))

colours.append("blue")
del colours

for colour in cursor:
    print(colour)
