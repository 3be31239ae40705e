# Audit hooks see the common operations, and can stop them.
import marshal
import os
import pickle
import sys

seen = []


def hook(event, arguments):
    seen.append((event, arguments))
    if event == "open" and arguments[0] == "forbidden":
        raise PermissionError("not this one")
    if event == "sys.addaudithook":
        raise RuntimeError


def show(wanted, action, count=None):
    seen.clear()
    try:
        action()
    except (OSError, ImportError) as error:
        print(type(error).__name__, end=" ")
    print(wanted, [arguments[:count] for event, arguments in seen if event == wanted][:1])


sys.addaudithook(hook)
show("open", lambda: open("forbidden", "rb"), 2)
show("compile", lambda: compile("1 + 1", "name", "eval"))
show("exec", lambda: eval("1"), 0)
show("import", lambda: __import__("no_such_module"), 2)
show("marshal.dumps", lambda: marshal.dumps([1], 2))
show("marshal.loads", lambda: marshal.loads(b"N"))
show("pickle.find_class", lambda: pickle.loads(b"cbuiltins\nint\n."))
show("sys.addaudithook", lambda: sys.addaudithook(print))
show("own", lambda: sys.audit("own", 1, 2))
show("open", lambda: os.open("forbidden", os.O_RDONLY), 2)
show("os.listdir", lambda: os.listdir("missing"))
show("os.remove", lambda: os.remove("missing"))
show("os.rename", lambda: os.rename("missing", "other"))
show("os.mkdir", lambda: os.mkdir("missing/inner", 0o700))
show("os.system", lambda: os.system("true"))
