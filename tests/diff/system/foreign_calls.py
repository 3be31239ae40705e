# ctypes lays out C data, calls the C library, and lets it call back from any thread.
import ctypes as c
import errno
import pickle
import threading

libc = c.CDLL(None, use_errno=True)


class Point(c.Structure):
    _fields_ = [("x", c.c_int, 3), ("y", c.c_uint, 5), ("name", c.c_char * 4), ("weight", c.c_double)]


class Wire(c.BigEndianStructure):
    _fields_ = [("port", c.c_uint16), ("parts", c.c_uint16 * 2)]


class Quotient(c.Structure):
    _fields_ = [("quot", c.c_long), ("rem", c.c_long)]


point = Point(-2, 33, b"ab", 0.5)
print(c.sizeof(Point), point.x, point.y, point.name, Point.y, bytes(pickle.loads(pickle.dumps(point))).hex())
print(bytes(Wire(80, (1, 2))).hex(), memoryview(((c.c_int * 2) * 3)()).shape, c.c_longdouble(0.1), c.c_byte(200))

libc.ldiv.argtypes, libc.ldiv.restype = [c.c_long, c.c_long], Quotient
print(libc.ldiv(17, 5).quot, libc.ldiv(17, 5).rem)
text = c.create_string_buffer(40)
print(libc.snprintf(text, 40, b"%s %d %.2f %ls", b"a", 7, c.c_double(1.5), "w"), text.value)
print(libc.close(-1), errno.errorcode[c.get_errno()])

prototype = c.CFUNCTYPE(c.c_double, c.c_double, c.POINTER(c.c_int))
frexp = prototype(("frexp", libc), ((1, "x"), (2, "exponent")))
print(frexp(x=48.0))

local = threading.local()
local.sign = -1
numbers = (c.c_int * 5)(3, 1, 4, 1, 5)
compare = c.CFUNCTYPE(c.c_int, c.POINTER(c.c_int), c.POINTER(c.c_int))(lambda a, b: local.sign * (a[0] - b[0]))
libc.qsort(numbers, 5, 4, compare)
print(numbers[:], c.cast(numbers, c.POINTER(c.c_int))[1:4])

handle, result = c.c_ulong(), c.c_void_p()
start = c.CFUNCTYPE(c.c_void_p, c.c_void_p)(lambda number: number + hasattr(local, "sign") + 1)
libc.pthread_create(c.byref(handle), None, start, c.c_void_p(41))
libc.pthread_join(handle, c.byref(result))
print(result.value)

for action in (
    lambda: libc.ldiv("1", 2),
    lambda: libc.ldiv(1),
    lambda: numbers[5],
    lambda: c.POINTER(c.c_int)()[0],
    lambda: Point(name=b"too long"),
    lambda: Point.from_buffer(bytearray(3)),
    lambda: c.cast(numbers, c.c_int),
):
    try:
        action()
    except Exception as error:
        print(type(error).__name__, error)
