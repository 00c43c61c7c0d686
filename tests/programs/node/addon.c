/* A native addon that works for a while, and then calls back. Node's headers may not be installed.
 */
#include <stddef.h>

int napi_get_cb_info(void *env, void *info, size_t *count, void **arguments, void **self,
		     void **data);
int napi_call_function(void *env, void *self, void *function, size_t count, void **arguments,
		       void **result);
int napi_create_function(void *env, const char *name, size_t length, void *(*call)(void *, void *),
			 void *data, void **result);

static void *addon_calls_back(void *env, void *info)
{
	size_t count = 1;
	void *function, *self, *result;

	for (volatile int i = 0; i < 50000000; i++)
		;
	napi_get_cb_info(env, info, &count, &function, &self, NULL);
	napi_call_function(env, self, function, 0, NULL, &result);
	return result;
}

void *napi_register_module_v1(void *env, void *exports)
{
	napi_create_function(env, "", 0, addon_calls_back, NULL, &exports);
	return exports;
}
