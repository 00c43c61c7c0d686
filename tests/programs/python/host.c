/* A program of its own that embeds Python, and gives it a function to call. */
#include <Python.h>

static __attribute__((noinline)) PyObject *host_calls_back(PyObject *module, PyObject *function)
{
	PyObject *volatile result = PyObject_CallNoArgs(function);

	return result;
}

int main(int count, char **arguments)
{
	static PyMethodDef method = { "call_back", host_calls_back, METH_O, NULL };

	Py_Initialize();
	PySys_SetObject("call_back", PyCFunction_New(&method, NULL));
	return PyRun_SimpleString(arguments[1]) || Py_FinalizeEx();
}
