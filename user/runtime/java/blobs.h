/* The pieces of HotSpot's code cache, and what its compilers have noted about places in them. */
#pragma once

#include "runtime/java/jvm.h"

enum blob_kind {
	BLOB_COMPILED,
	BLOB_NATIVE_CALL, /* The wrapper of a native method. */
	BLOB_INTERPRETER,
	BLOB_ADAPTERS,	    /* Between the conventions of interpreted and compiled code. */
	BLOB_DISPATCH,	    /* It picks a method and jumps there, with no frame. */
	BLOB_CONTINUATIONS, /* It brings a virtual thread's frames back from the heap. */
	BLOB_STUBS,
};

/* A place at which the compiler has noted the scope: after a call, or at a safepoint. */
struct noted_place {
	uint32_t offset;     /* In the code. */
	uint32_t scope : 31; /* Its number if it was read, else where it is among the blob's. */
	uint32_t is_read : 1;
};

struct blob {
	uint64_t start, code, end;
	enum blob_kind kind;
	uint32_t name; /* In the JVM's strings. */
	uint32_t frame_size;
	bool is_permanent;
	struct sighting sighting;

	/* The rest is only for methods. */
	uint32_t compile_id;
	uint32_t own_scope; /* At its first line; 0 until it is read. */
	uint64_t method;
	uint64_t verified_entry; /* Before this, it only checks its receiver's class. */
	uint64_t body;		 /* From here on it has its frame, but for its epilogues. */
	uint64_t stubs;
	/* A frame that is to be deoptimised returns to one of these, and has its pc in a slot. */
	uint64_t deopt_handlers[2];
	int32_t original_pc_slot;
	uint64_t scopes, metadata;
	size_t place_count;
	struct noted_place places[];
};

bool blobs__cover(const struct jvm *jvm, uint64_t address);
/* The one that was at that address for the sample, or NULL. It is valid until the next call. */
struct blob *blobs__find(struct jvm *jvm, uint64_t address);
void blobs__drop(struct jvm *jvm);

/* The first at or after `pc`, or NULL. */
struct noted_place *blob__next_place(struct blob *blob, uint64_t pc);
/* With no place, it is the method's own scope. 0 if it cannot be read. */
uint32_t blob__scope(struct blob *blob, struct jvm *jvm, struct noted_place *place);
