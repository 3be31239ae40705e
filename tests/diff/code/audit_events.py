# Audit hooks see the common operations, and can stop them.
import ctypes
import marshal
import mmap
import os
import pickle
import socket
import sqlite3
import sys

seen = []


def hook(event, arguments):
    seen.append((event, arguments))
    if event == "open" and arguments[0] == "forbidden":
        raise PermissionError("not this one")
    if event == "sys.addaudithook":
        raise RuntimeError


def show(wanted, action, count=None, first=0):
    seen.clear()
    try:
        action()
    except (OSError, ImportError) as error:
        print(type(error).__name__, end=" ")
    print(wanted, [arguments[first:count] for event, arguments in seen if event == wanted][:1])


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
show("os.link", lambda: os.link("missing", "other"))
show("os.symlink", lambda: os.symlink("one", "missing/other"))
show("os.chmod", lambda: os.chmod("missing", 0o600))
show("os.chown", lambda: os.chown("missing", 1, 2))
show("os.utime", lambda: os.utime("missing", (1, 2)))
show("os.exec", lambda: os.execv("missing", ["missing"]))
show("os.posix_spawn", lambda: os.posix_spawn("missing", ["missing"], {}))
show("os.putenv", lambda: os.putenv("AUDITED", "1"))
show("os.unsetenv", lambda: os.unsetenv("AUDITED"))
show("os.kill", lambda: os.kill(os.getpid(), 0), first=1)
show("mmap.__new__", lambda: mmap.mmap(-1, 10).close())
show("ctypes.dlopen", lambda: ctypes.CDLL("missing.so"))
show("sqlite3.connect", lambda: sqlite3.connect(":memory:").close())
show("socket.__new__", lambda: socket.socket(1, 2).close(), first=1)
show("socket.getaddrinfo", lambda: socket.getaddrinfo("127.0.0.1", 80))
show("socket.gethostbyname", lambda: socket.gethostbyname("127.0.0.1"))
show("socket.gethostname", socket.gethostname)
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local:
    show("socket.bind", lambda: local.bind("missing/socket"), first=1)
    show("socket.connect", lambda: local.connect_ex("missing"), first=1)
    show("socket.sendto", lambda: local.sendto(b"", "missing"), first=1)
    show("socket.sendmsg", lambda: local.sendmsg([b""]), first=1)
