import ctypes
import datetime
import threading

api = ctypes.pythonapi
started = threading.Event()


def spin():
    try:
        started.set()
        while True:
            pass
    except KeyError as error:
        print("stopped by", repr(error))


thread = threading.Thread(target=spin)
thread.start()
started.wait()
found = api.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident), ctypes.py_object(KeyError))
thread.join()
print(found, api.PyThreadState_SetAsyncExc(ctypes.c_ulong(1), ctypes.py_object(KeyError)))

api.PyLong_AsLong.argtypes = [ctypes.py_object]
print(api.PyLong_AsLong(5000))
try:
    api.PyLong_AsLong("text")
except TypeError as error:
    print(error)

api.PyFloat_FromDouble.restype = ctypes.py_object
print(api.PyFloat_FromDouble(ctypes.c_double(1.5)) + 1)
api.PyCapsule_GetName.restype = ctypes.c_char_p
print(api.PyCapsule_GetName(ctypes.py_object(datetime.datetime_CAPI)))

called = threading.Event()
callback = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(lambda value: print("pending", value) or called.set() or 0)
api.Py_AddPendingCall(callback, ctypes.c_void_p(7))
while not called.is_set():
    pass
