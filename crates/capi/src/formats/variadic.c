/* The variadic functions of the C API. Each hands its arguments to Rust, which reads them through the first four. */

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

typedef void *P;
typedef const char *Text;

void *krait_next_pointer(va_list *rest) { return va_arg(*rest, void *); }
int krait_next_int(va_list *rest) { return va_arg(*rest, int); }
long krait_next_long(va_list *rest) { return va_arg(*rest, long); }
double krait_next_double(va_list *rest) { return va_arg(*rest, double); }

int krait_parse(P values, P keywords, Text format, Text *names, va_list *rest);
int krait_parse_one(P value, Text format, va_list *rest);
int krait_unpack(P values, Text name, ptrdiff_t least, ptrdiff_t most, va_list *rest);
P krait_build(Text format, va_list *rest);
P krait_pack(ptrdiff_t count, va_list *rest);
P krait_call(P callable, Text method, Text format, va_list *rest);
P krait_call_objects(P callable, P method, va_list *rest);
int krait_audit(Text event, Text format, va_list *rest);
P krait_format(Text format, va_list *rest);
P krait_format_bytes(Text format, va_list *rest);
P krait_format_error(P class, Text format, va_list *rest);
P krait_format_consequence(P class, Text format, va_list *rest);
int krait_format_into(P writer, Text format, va_list *rest);
int krait_format_warning(P category, P source, ptrdiff_t level, Text format, va_list *rest);
int krait_format_unraisable(Text format, va_list *rest);
int krait_format_output(Text stream, Text format, va_list *rest);
extern P PyExc_ResourceWarning;

#define BODY(Result, begin, call) { va_list rest; begin; Result result = call; va_end(rest); return result; }
#define AFTER(last, Result, call) BODY(Result, va_start(rest, last), call)
#define GIVEN(Result, call) BODY(Result, va_copy(rest, given), call)
/* Headers before 3.13 use a second name. */
#define OLD_NAME(name) extern __typeof__(name) _##name##_SizeT __attribute__((alias(#name)));

int PyArg_Parse(P value, Text format, ...) AFTER(format, int, krait_parse_one(value, format, &rest))
int PyArg_ParseTuple(P values, Text format, ...) AFTER(format, int, krait_parse(values, NULL, format, NULL, &rest))
int PyArg_VaParse(P values, Text format, va_list given) GIVEN(int, krait_parse(values, NULL, format, NULL, &rest))
int PyArg_ParseTupleAndKeywords(P values, P keywords, Text format, Text *names, ...)
    AFTER(names, int, krait_parse(values, keywords, format, names, &rest))
int PyArg_VaParseTupleAndKeywords(P values, P keywords, Text format, Text *names, va_list given)
    GIVEN(int, krait_parse(values, keywords, format, names, &rest))
int PyArg_UnpackTuple(P values, Text name, ptrdiff_t least, ptrdiff_t most, ...)
    AFTER(most, int, krait_unpack(values, name, least, most, &rest))

P Py_BuildValue(Text format, ...) AFTER(format, P, krait_build(format, &rest))
P Py_VaBuildValue(Text format, va_list given) GIVEN(P, krait_build(format, &rest))
P PyTuple_Pack(ptrdiff_t count, ...) AFTER(count, P, krait_pack(count, &rest))
P PyObject_CallFunction(P callable, Text format, ...) AFTER(format, P, krait_call(callable, NULL, format, &rest))
P PyObject_CallMethod(P object, Text name, Text format, ...) AFTER(format, P, krait_call(object, name, format, &rest))
P PyObject_CallFunctionObjArgs(P callable, ...) AFTER(callable, P, krait_call_objects(callable, NULL, &rest))
P PyObject_CallMethodObjArgs(P object, P name, ...) AFTER(name, P, krait_call_objects(object, name, &rest))
int PySys_Audit(Text event, Text format, ...) AFTER(format, int, krait_audit(event, format, &rest))

P PyUnicode_FromFormat(Text format, ...) AFTER(format, P, krait_format(format, &rest))
P PyUnicode_FromFormatV(Text format, va_list given) GIVEN(P, krait_format(format, &rest))
P PyBytes_FromFormat(Text format, ...) AFTER(format, P, krait_format_bytes(format, &rest))
P PyBytes_FromFormatV(Text format, va_list given) GIVEN(P, krait_format_bytes(format, &rest))
P PyErr_Format(P class, Text format, ...) AFTER(format, P, krait_format_error(class, format, &rest))
P PyErr_FormatV(P class, Text format, va_list given) GIVEN(P, krait_format_error(class, format, &rest))
P _PyErr_FormatFromCause(P class, Text format, ...) AFTER(format, P, krait_format_consequence(class, format, &rest))
int PyUnicodeWriter_Format(P writer, Text format, ...) AFTER(format, int, krait_format_into(writer, format, &rest))
int PyErr_FormatUnraisable(Text format, ...) AFTER(format, int, krait_format_unraisable(format, &rest))
int PyErr_WarnFormat(P category, ptrdiff_t level, Text format, ...)
    AFTER(format, int, krait_format_warning(category, NULL, level, format, &rest))
int PyErr_ResourceWarning(P source, ptrdiff_t level, Text format, ...)
    AFTER(format, int, krait_format_warning(PyExc_ResourceWarning, source, level, format, &rest))
int PySys_FormatStdout(Text format, ...) AFTER(format, int, krait_format_output("stdout", format, &rest))
int PySys_FormatStderr(Text format, ...) AFTER(format, int, krait_format_output("stderr", format, &rest))

int PyOS_vsnprintf(char *place, size_t room, Text format, va_list given) { return vsnprintf(place, room, format, given); }
int PyOS_snprintf(char *place, size_t room, Text format, ...) AFTER(format, int, vsnprintf(place, room, format, rest))

static int print(int (*write)(Text, ...), Text format, va_list rest) {
    char text[1001];
    vsnprintf(text, sizeof text, format, rest);
    return write("%s", text);
}

int PySys_WriteStdout(Text format, ...) AFTER(format, int, print(PySys_FormatStdout, format, rest))
int PySys_WriteStderr(Text format, ...) AFTER(format, int, print(PySys_FormatStderr, format, rest))

OLD_NAME(PyArg_Parse) OLD_NAME(PyArg_ParseTuple) OLD_NAME(PyArg_VaParse) OLD_NAME(PyArg_ParseTupleAndKeywords)
OLD_NAME(PyArg_VaParseTupleAndKeywords) OLD_NAME(Py_BuildValue) OLD_NAME(Py_VaBuildValue)
OLD_NAME(PyObject_CallFunction) OLD_NAME(PyObject_CallMethod)
extern __typeof__(PyObject_CallFunction) PyEval_CallFunction __attribute__((alias("PyObject_CallFunction")));
extern __typeof__(PyObject_CallMethod) PyEval_CallMethod __attribute__((alias("PyObject_CallMethod")));
