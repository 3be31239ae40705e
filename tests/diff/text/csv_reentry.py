# A csv reader refuses a line from an iterator that took a row from that same reader, and stays usable.
import csv


class Lines:
    def __init__(self, lines, reenter_at):
        self.lines, self.reenter_at, self.calls = iter(lines), reenter_at, 0

    def __iter__(self):
        return self

    def __next__(self):
        self.calls += 1
        line = next(self.lines)
        if self.calls == self.reenter_at:
            print("inner", next(reader, None))
        return line


for lines, reenter_at in [(["a,b", "x", "c,d"], 1), (["a,b"], 1), (['"a', 'b"', "x", "c"], 2), (["a", "b"], 0)]:
    reader = csv.reader(Lines(lines, reenter_at))
    try:
        print("outer", next(reader))
    except csv.Error as error:
        print("Error:", error)
    print(reader.line_num, list(reader))
