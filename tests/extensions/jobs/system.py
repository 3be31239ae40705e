"""psutil and cryptography, which use the stable ABI, and callbacks from C threads through cffi."""

import os
import threading

import cffi
import psutil
from cryptography.exceptions import InvalidSignature
from cryptography.fernet import Fernet
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec

process = psutil.Process()
assert process.ppid() == os.getppid() and process.nice() == os.getpriority(os.PRIO_PROCESS, 0)
assert set(process.cpu_affinity()) == os.sched_getaffinity(0) and "lo" in psutil.net_if_addrs()

digest = hashes.Hash(hashes.SHA256())
digest.update(b"abc")
assert digest.finalize().hex().startswith("ba7816bf8f01cfea")
box = Fernet(Fernet.generate_key())
assert box.decrypt(box.encrypt(b"secret")) == b"secret"
key, scheme = ec.generate_private_key(ec.SECP256R1()), ec.ECDSA(hashes.SHA256())
signature = key.sign(b"message", scheme)
key.public_key().verify(signature, b"message", scheme)
try:
    key.public_key().verify(signature, b"forgery", scheme)
except InvalidSignature:
    pass
else:
    raise AssertionError

ffi = cffi.FFI()
ffi.cdef("int pthread_create(size_t *, void *, void *(*)(void *), void *); int pthread_join(size_t, void **);")
library, callers = ffi.dlopen(None), []


@ffi.callback("void *(void *)")
def note(number):
    callers.append((int(ffi.cast("long", number)), sum(range(50_000)), threading.get_ident()))
    return ffi.NULL


for _ in range(3):
    threads = [ffi.new("size_t *") for _ in range(4)]
    for number, thread in enumerate(threads):
        assert library.pthread_create(thread, ffi.NULL, note, ffi.cast("void *", number)) == 0
    for thread in threads:
        assert library.pthread_join(thread[0], ffi.NULL) == 0
    assert sorted(callers) == [(number, 1_249_975_000, thread[0]) for number, thread in enumerate(threads)]
    callers.clear()
