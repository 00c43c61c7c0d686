/*
 * Shared libraries loaded on first need. The network libraries and their TLS stacks would cost
 * every run several milliseconds and megabytes, and most runs never call them.
 *
 *	#define CURL_FUNCTIONS(F) F(curl_easy_init) F(curl_easy_perform)
 *	DEFINE_LIBRARY(curl, "libcurl.so.4", "libcurl4", CURL_FUNCTIONS);
 *
 * gives the file `load_curl()`, and `curl.curl_easy_init`, typed as the library's header has it.
 */
#pragma once

#include <stdbool.h>

struct library_function {
	const char *name; /* NULL ends a list. */
	void *pointer;	  /* Where its address goes. */
};

struct library {
	const char *soname, *package;
	bool tried;
	int result;
};

/* From any thread. Only the first call does the work, and logs a failure. It is never unloaded. */
int library__load(struct library *library, const struct library_function *functions);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared names. */
#define LIBRARY_MEMBER(function) __typeof__(function) *function;
#define LIBRARY_ENTRY(function) { #function, &table->function },

#define DEFINE_LIBRARY(name, file, debian_package, FUNCTIONS)                                  \
	static struct name##_functions {                                                       \
		FUNCTIONS(LIBRARY_MEMBER)                                                      \
	} name;                                                                                \
	static int load_##name(void)                                                           \
	{                                                                                      \
		static struct library library = { .soname = file, .package = debian_package }; \
		struct name##_functions *table = &name;                                        \
		const struct library_function functions[] = { FUNCTIONS(LIBRARY_ENTRY){ 0 } }; \
                                                                                               \
		return library__load(&library, functions);                                     \
	}                                                                                      \
	struct name##_functions
/* NOLINTEND(bugprone-macro-parentheses) */
