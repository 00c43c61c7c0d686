#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void memory_exhausted(void)
{
	fputs("bpfthr: out of memory. Free some, or raise this process's memory limit.\n", stderr);
	/* Other threads may hold locks that exit handlers need. */
	quick_exit(EXIT_FAILURE);
}

static void *checked(void *block)
{
	if (!block)
		memory_exhausted();
	return block;
}

void *memory_new(size_t count, size_t size)
{
	return checked(calloc(MAX(count, 1), size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, MAX(count, 1), size));
}

char *string_copy(const char *text)
{
	return checked(strdup(text));
}

char *string_copy_n(const char *text, size_t length)
{
	return checked(strndup(text, length));
}

char *string_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	const int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return checked(length < 0 ? NULL : text);
}
