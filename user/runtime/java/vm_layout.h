/* Where HotSpot keeps what, from the tables that it exports for debuggers. */
#pragma once

#include "base/cursor.h"
#include "runtime/process_memory.h"

/* What the JVM's file tells. The addresses are link-time ones. */
struct jvm_file {
	uint64_t version;	  /* The first number, as in 17. */
	uint64_t fields, types;	  /* Of the pointers to its tables. */
	uint64_t sweeps;	  /* Of the count of passes over compiled code, before 20; or 0. */
	uint64_t uses_shenandoah; /* Of that flag, or 0. */
	uint64_t has_symbols;	  /* Whether those two would have been found. */
};

struct vm_field {
	uint64_t at;  /* An offset, or the address of a static one. */
	uint8_t size; /* 0 if this version lacks it. */
	bool is_signed;
};

/* Each is named as in HotSpot, with a prefix for its type. Some places are pointers in older
 * versions and offsets in newer ones; vm_field__place reads either. */
struct vm_layout {
	struct vm_field code_heaps, interpreter, call_stub_return, java_heap;
	struct vm_field array_length, array_data, total_collections;
	struct vm_field heap_memory, heap_segmap, heap_shift, space_low, space_high, block_is_used;
	struct vm_field queue_buffer, queue_end, codelet_size, codelet_description,
		codelet_bytecode;
	struct vm_field blob_name, blob_size, blob_code, blob_frame_size, blob_frame_complete;
	struct vm_field blob_mutable_data, blob_relocation_size;
	struct vm_field nmethod_method, nmethod_compile_id, nmethod_verified_entry, nmethod_stubs;
	struct vm_field nmethod_deopt, nmethod_deopt_mh, nmethod_original_pc,
		nmethod_immutable_data;
	struct vm_field nmethod_pcs, nmethod_dependencies, nmethod_scopes, nmethod_metadata;
	struct vm_field method_constant, constant_pool, constant_words, constant_flags;
	struct vm_field constant_code_size, constant_name;
	struct vm_field pool_holder, pool_source_file, class_source_file, class_name;
	struct vm_field symbol_length, symbol_body;
	uint32_t block_bytes, constant_bytes, pool_bytes; /* The sizes of those types. */
};

/* False if the tables cannot be read, or lack something. */
bool vm_layout__read(struct vm_layout *layout, const struct process_memory *memory,
		     const struct jvm_file *file, uint64_t bias);

/* From a copy of an object's beginning; 0 if it is not in there. */
uint64_t vm_field__in(struct vm_field field, struct cursor object);
/* From the process; `object` is 0 for a static field. 0 if it cannot be read. */
uint64_t vm_field__read(struct vm_field field, const struct process_memory *memory,
			uint64_t object);

static inline uint64_t vm_field__place(struct vm_field field, struct cursor object, uint64_t base)
{
	return vm_field__in(field, object) + (field.size == sizeof(uint64_t) ? 0 : base);
}
