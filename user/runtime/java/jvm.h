/*
 * What is known of one JVM.
 *
 * Its tables are read after the sample, when an address may hold something else. But a method or
 * compiled code that is running cannot be freed before the next full collection begins, or before
 * Java 20 the second sweep of the code. BPF copies those counts into each sample. So what is read
 * is the sample's if the counts still stand, and is known from then on for all samples with them.
 */
#pragma once

#include "runtime/java/vm_layout.h"
#include "runtime/runtime.h"

struct era {
	uint32_t collections, sweeps;
};

/* When an address was seen to hold something. */
struct sighting {
	struct era first;
	struct era proven; /* That of the latest sample which it is known to have been there for. */
	uint64_t proven_at; /* 0 if there is none. */
};

/* A method at a line, with those that it is inlined into. They are numbered from 1. */
struct scope {
	uint32_t name, file; /* In the JVM's strings. */
	uint32_t line;
	uint32_t caller;
};

struct known_blob {
	uint64_t end;
	struct blob *blob;
};

/* What a stub does on its way to a return from anywhere in that code, last first; or nothing. */
struct tail {
	struct address_range code;
	size_t count;
	struct effect effects[12];
};

struct code_heap {
	uint64_t low, high, segmap;
	unsigned shift;
};

struct jvm {
	const struct process_memory *memory;
	struct jvm_file file;
	uint64_t bias;
	bool is_tried, is_readable;
	struct vm_layout layout;
	VECTOR(struct code_heap) heaps;
	uint64_t collections_address, call_stub_return; /* 0 while it starts. */
	bool counts_eras; /* If not, all is read again for each round of samples. */

	uint64_t time;	    /* Of the sample in hand, */
	struct era sampled; /* and its era. */
	struct era latest;
	uint64_t latest_at;

	VECTOR(struct address_range) frameless; /* In the interpreter's entries, once it has run. */
	VECTOR(struct tail) tails;

	/* All that follows is dropped together. */
	size_t bytes;
	uint64_t kept_since;
	uint64_t earlier_scopes; /* How many have been dropped. */
	struct string_pool strings;
	VECTOR(struct scope) scopes;
	struct table scope_numbers;
	struct table classes, methods;	 /* By address: a class by that of its constants. */
	VECTOR(struct known_blob) blobs; /* In order. */
	struct blob *last_blob;
	struct table exits; /* By pc, in code that is never freed. */
};

/* Before each step. False if the JVM cannot be read. */
bool jvm__begin_step(struct jvm *jvm, const struct generated_step *step);
/* Whether no more may be learned until something is dropped. */
bool jvm__is_full(const struct jvm *jvm);

/* Whether it is known to have been there for the sample. */
bool sighting__holds(const struct sighting *sighting, const struct jvm *jvm, bool is_code);
/* For what has just been read, and is new unless it was the same before. Returns as the above. */
bool sighting__renew(struct sighting *sighting, struct jvm *jvm, bool is_code, bool is_new);

uint32_t jvm__intern_string(struct jvm *jvm, const char *text);
uint32_t jvm__intern_scope(struct jvm *jvm, struct scope scope);
