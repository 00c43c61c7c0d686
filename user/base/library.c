#include "base/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "base/log.h"

static int refuse(const struct library *library)
{
	return log_error(-ELIBACC, "cannot load %s. Install the package %s.", dlerror(),
			 library->package);
}

static int bind_functions(const struct library *library, const struct library_function *functions)
{
	void *handle = dlopen(library->soname, RTLD_NOW | RTLD_LOCAL);

	if (!handle)
		return refuse(library);
	for (; functions->name; functions++) {
		void *address = dlsym(handle, functions->name);

		if (!address)
			return refuse(library);
		memcpy(functions->pointer, &address, sizeof(address));
	}
	return 0;
}

int library__load(struct library *library, const struct library_function *functions)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	if (!library->tried)
		library->result = bind_functions(library, functions);
	library->tried = true;
	pthread_mutex_unlock(&lock);
	return library->result;
}
