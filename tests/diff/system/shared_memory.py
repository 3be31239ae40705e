# Mapped memory, passed descriptors, spawned programs and semaphores.
import mmap
import multiprocessing
import os
import re
import socket
import sys

with mmap.mmap(-1, 16) as memory:
    lock = multiprocessing.get_context("fork").Semaphore(0)
    if (child := os.fork()) == 0:
        memory.write(b"one\ntwo\n")
        lock.release()
        os._exit(3)
    print(lock.acquire(timeout=30), lock.acquire(timeout=0.01), os.waitstatus_to_exitcode(os.wait4(child, 0)[1]))
    print(memory.readline(), memory.find(b"o"), memory[::4], re.findall(rb"\w+", memory), memory)
    with memoryview(memory):
        for action in memory.close, lambda: memory.write(bytes(13)), lambda: memory[16]:
            try:
                action()
            except Exception as error:
                print(type(error).__name__, error)

reader, writer = os.pipe()
left, right = socket.socketpair()
socket.send_fds(left, [b"he", b"re"], [writer])
data, (copy,), flags, _ = socket.recv_fds(right, 10, 1)
child = os.posix_spawn(
    sys.executable, [sys.executable, "-c", "print(6 * 7)"], None, file_actions=[(os.POSIX_SPAWN_DUP2, copy, 1)]
)
print(data, flags, os.waitid(os.P_PID, child, os.WEXITED).si_status, os.read(reader, 10))
