/* What reading stack records needs to know of the architecture that we run on. */
#pragma once

#include "binary/binary.h"

/* The arguments are a system call's, by their registers' DWARF numbers. */
#if defined(__x86_64__)
#define NATIVE_ARCHITECTURE ARCHITECTURE_X86_64
enum {
	FIRST_ARGUMENT = 5,
	SECOND_ARGUMENT = 4
};
#elif defined(__aarch64__)
#define NATIVE_ARCHITECTURE ARCHITECTURE_ARM64
enum {
	FIRST_ARGUMENT = 0,
	SECOND_ARGUMENT = 1
};
#endif
