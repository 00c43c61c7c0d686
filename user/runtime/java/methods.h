/* The names and lines of Java's methods. */
#pragma once

#include "runtime/java/jvm.h"

struct java_method {
	struct sighting sighting;
	uint32_t name, file; /* In the JVM's strings. */
	uint64_t bytecode;
	uint32_t bytecode_size; /* 0 for a native method. */
	uint32_t lines_size;
	uint8_t lines[];
};

/* The one that was at that address for the sample, or NULL. It is valid until the next call. */
const struct java_method *methods__find(struct jvm *jvm, uint64_t address);
void methods__drop(struct jvm *jvm);

/* The scope for that index of its bytecode, inlined into `caller` unless that is 0. */
uint32_t java_method__scope(const struct java_method *method, struct jvm *jvm, uint32_t index,
			    uint32_t caller);

/* A number in HotSpot's compressed streams. */
uint32_t jvm__take_number(const struct jvm *jvm, struct cursor *stream);
