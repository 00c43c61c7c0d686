#include "runtime/java/vm_layout.h"

#include "base/macros.h"

enum {
	MOST_ENTRIES = 4096,
	LONGEST_NAME = 64,
};

/* The tables' own layout has not changed since they began. */
struct field_entry {
	uint64_t type, name, c_type;
	int32_t is_static;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t name, parent, traits[2], size;
};

#define AT(member) offsetof(struct vm_layout, member)

/* A member with several rows has moved between versions. */
static const struct {
	const char *type, *name;
	size_t member;
	bool is_optional;
} wanted[] = {
	{ "CodeCache", "_heaps", AT(code_heaps), false },
	{ "AbstractInterpreter", "_code", AT(interpreter), false },
	{ "StubRoutines", "_call_stub_return_address", AT(call_stub_return), false },
	{ "Universe", "_collectedHeap", AT(java_heap), false },
	{ "GenericGrowableArray", "_len", AT(array_length), false },
	{ "GrowableArrayBase", "_len", AT(array_length), false },
	{ "GrowableArray<int>", "_data", AT(array_data), false },
	{ "CollectedHeap", "_total_collections", AT(total_collections), false },
	{ "CodeHeap", "_memory", AT(heap_memory), false },
	{ "CodeHeap", "_segmap", AT(heap_segmap), false },
	{ "CodeHeap", "_log2_segment_size", AT(heap_shift), false },
	{ "VirtualSpace", "_low_boundary", AT(space_low), false },
	{ "VirtualSpace", "_high_boundary", AT(space_high), false },
	{ "HeapBlock::Header", "_used", AT(block_is_used), false },
	{ "StubQueue", "_stub_buffer", AT(queue_buffer), false },
	{ "StubQueue", "_queue_end", AT(queue_end), false },
	{ "InterpreterCodelet", "_size", AT(codelet_size), false },
	{ "InterpreterCodelet", "_description", AT(codelet_description), false },
	{ "InterpreterCodelet", "_bytecode", AT(codelet_bytecode), false },
	{ "CodeBlob", "_name", AT(blob_name), false },
	{ "CodeBlob", "_size", AT(blob_size), false },
	{ "CodeBlob", "_code_begin", AT(blob_code), false },
	{ "CodeBlob", "_code_offset", AT(blob_code), false },
	{ "CodeBlob", "_frame_size", AT(blob_frame_size), false },
	{ "CodeBlob", "_frame_complete_offset", AT(blob_frame_complete), false },
	{ "CodeBlob", "_mutable_data", AT(blob_mutable_data), true },
	{ "CodeBlob", "_relocation_size", AT(blob_relocation_size), true },
	{ "CompiledMethod", "_method", AT(nmethod_method), false },
	{ "CompiledMethod", "_deopt_handler_begin", AT(nmethod_deopt), false },
	{ "CompiledMethod", "_deopt_mh_handler_begin", AT(nmethod_deopt_mh), false },
	{ "CompiledMethod", "_scopes_data_begin", AT(nmethod_scopes), false },
	{ "nmethod", "_method", AT(nmethod_method), false },
	{ "nmethod", "_deopt_handler_offset", AT(nmethod_deopt), false },
	{ "nmethod", "_deopt_mh_handler_offset", AT(nmethod_deopt_mh), false },
	{ "nmethod", "_scopes_data_offset", AT(nmethod_scopes), false },
	{ "nmethod", "_compile_id", AT(nmethod_compile_id), false },
	{ "nmethod", "_verified_entry_point", AT(nmethod_verified_entry), false },
	{ "nmethod", "_verified_entry_offset", AT(nmethod_verified_entry), false },
	{ "nmethod", "_stub_offset", AT(nmethod_stubs), false },
	{ "nmethod", "_orig_pc_offset", AT(nmethod_original_pc), false },
	{ "nmethod", "_scopes_pcs_offset", AT(nmethod_pcs), false },
	{ "nmethod", "_immutable_data", AT(nmethod_immutable_data), true },
	{ "nmethod", "_dependencies_offset", AT(nmethod_dependencies), true },
	{ "nmethod", "_metadata_offset", AT(nmethod_metadata), true },
	{ "Method", "_constMethod", AT(method_constant), false },
	{ "ConstMethod", "_constants", AT(constant_pool), false },
	{ "ConstMethod", "_constMethod_size", AT(constant_words), false },
	{ "ConstMethod", "_flags", AT(constant_flags), false },
	{ "ConstMethod", "_flags._flags", AT(constant_flags), false },
	{ "ConstMethod", "_code_size", AT(constant_code_size), false },
	{ "ConstMethod", "_name_index", AT(constant_name), false },
	{ "ConstantPool", "_pool_holder", AT(pool_holder), false },
	{ "ConstantPool", "_source_file_name_index", AT(pool_source_file), true },
	{ "InstanceKlass", "_source_file_name_index", AT(class_source_file), true },
	{ "Klass", "_name", AT(class_name), false },
	{ "Symbol", "_length", AT(symbol_length), false },
	{ "Symbol", "_body[0]", AT(symbol_body), false },
};

static struct vm_field *member_of(struct vm_layout *layout, size_t row)
{
	return (struct vm_field *)((char *)layout + wanted[row].member);
}

static struct vm_field field_of(const struct field_entry *entry, const char *c_type)
{
	static const struct {
		const char *name;
		uint8_t size;
		bool is_signed;
	} numbers[] = {
		{ "int", 4, true },
		{ "Bytecodes::Code", 4, true },
		{ "int16_t", 2, true },
		{ "unsigned int", 4, false },
		{ "u4", 4, false },
		{ "u2", 2, false },
		{ "unsigned short", 2, false },
		{ "bool", 1, false },
	};
	struct vm_field field = { entry->is_static ? entry->address : entry->offset,
				  sizeof(uint64_t), false };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (strcmp(c_type, numbers[i].name) == 0)
			field = (struct vm_field){ field.at, numbers[i].size,
						   numbers[i].is_signed };
	return field;
}

static void take_field(struct vm_layout *layout, const struct process_memory *memory,
		       const struct field_entry *entry, const char *type)
{
	char name[LONGEST_NAME] = "", c_type[LONGEST_NAME];

	for (size_t row = 0; row < ARRAY_SIZE(wanted); row++) {
		if (strcmp(wanted[row].type, type) != 0)
			continue;
		if (!*name && !process_memory__string(memory, entry->name, name, sizeof(name)))
			return;
		if (strcmp(wanted[row].name, name) == 0 &&
		    process_memory__string(memory, entry->c_type, c_type, sizeof(c_type)))
			*member_of(layout, row) = field_of(entry, c_type);
	}
}

static void read_fields(struct vm_layout *layout, const struct process_memory *memory,
			uint64_t table)
{
	struct field_entry entry;
	char type[LONGEST_NAME] = "";
	uint64_t type_address = 0;

	for (size_t i = 0;
	     i < MOST_ENTRIES &&
	     process_memory__read(memory, table + i * sizeof(entry), &entry, sizeof(entry)) &&
	     entry.type;
	     i++) {
		if (entry.type != type_address &&
		    !process_memory__string(memory, entry.type, type, sizeof(type)))
			*type = '\0';
		type_address = entry.type;
		take_field(layout, memory, &entry, type);
	}
}

static bool has_sizes(const struct vm_layout *layout)
{
	return layout->block_bytes && layout->constant_bytes && layout->pool_bytes;
}

static void read_sizes(struct vm_layout *layout, const struct process_memory *memory,
		       uint64_t table)
{
	struct type_entry entry;
	char name[LONGEST_NAME];

	for (size_t i = 0;
	     i < MOST_ENTRIES && !has_sizes(layout) &&
	     process_memory__read(memory, table + i * sizeof(entry), &entry, sizeof(entry)) &&
	     entry.name;
	     i++) {
		if (!process_memory__string(memory, entry.name, name, sizeof(name)))
			continue;
		if (strcmp(name, "HeapBlock") == 0)
			layout->block_bytes = entry.size;
		else if (strcmp(name, "ConstMethod") == 0)
			layout->constant_bytes = entry.size;
		else if (strcmp(name, "ConstantPool") == 0)
			layout->pool_bytes = entry.size;
	}
}

bool vm_layout__read(struct vm_layout *layout, const struct process_memory *memory,
		     const struct jvm_file *file, uint64_t bias)
{
	read_fields(layout, memory,
		    process_memory__number(memory, file->fields + bias, sizeof(uint64_t)));
	read_sizes(layout, memory,
		   process_memory__number(memory, file->types + bias, sizeof(uint64_t)));
	for (size_t row = 0; row < ARRAY_SIZE(wanted); row++)
		if (!wanted[row].is_optional && !member_of(layout, row)->size)
			return false;
	return has_sizes(layout);
}

static uint64_t extended(struct vm_field field, uint64_t number)
{
	const uint64_t sign = field.is_signed ? UINT64_C(1) << (8 * field.size - 1) : 0;

	return (number ^ sign) - sign;
}

uint64_t vm_field__in(struct vm_field field, struct cursor object)
{
	cursor__seek(&object, field.at);
	return extended(field, cursor__number(&object, field.size));
}

uint64_t vm_field__read(struct vm_field field, const struct process_memory *memory, uint64_t object)
{
	return extended(field, process_memory__number(memory, object + field.at, field.size));
}
