# A result that is all of one string is that string, not a copy; and classes that ignore case cover Latin-1.
import re

text, empty = "x" * 500, ""
print([result is text for result in (text + empty, empty + text, "{}".format(text), "%s" % (text,))])
latin = "".join(map(chr, range(256)))
for pattern in ("[a-fÀ-Ö]", "[^M-zØ-ÿ]", r"[\dµÿ×]", r"[^\Wß]", "[÷Þk]", r"[\sÉ]"):
    print(*(ascii("".join(re.findall(pattern, latin, flags))) for flags in (re.I, re.I | re.A)))
