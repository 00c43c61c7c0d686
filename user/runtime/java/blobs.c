#include "runtime/java/blobs.h"

#include "base/search.h"
#include "base/text.h"
#include "runtime/java/methods.h"

enum {
	FREE_SEGMENT = 0xff,
	MOST_HOPS = 1024,
	LONGEST_HEADER = 512,
	LONGEST_NAME = 128,
	LARGEST_FRAME_WORDS = 1 << 17,
	MOST_PLACES = 1 << 16,
	DEEPEST_INLINING = 256,
	SCOPE_BYTES = 15, /* Its first three numbers. */
};

struct pc_desc {
	int32_t offset, scope, objects, flags;
};

static const struct code_heap *heap_at(const struct jvm *jvm, uint64_t address)
{
	vector_for_each(heap, &jvm->heaps)
		if (heap->low <= address && address < heap->high)
			return heap;
	return NULL;
}

bool blobs__cover(const struct jvm *jvm, uint64_t address)
{
	return heap_at(jvm, address);
}

/* A heap has a byte for each segment, which tells how far back to look for its block. */
static uint64_t find_block(const struct jvm *jvm, uint64_t address)
{
	const struct code_heap *heap = heap_at(jvm, address);
	uint64_t segment = heap ? (address - heap->low) >> heap->shift : 0;
	uint64_t first = segment + 1; /* That of the part of the map which is at hand. */
	uint8_t map[2 * FREE_SEGMENT];

	for (int hops = 0; heap && hops < MOST_HOPS; hops++) {
		if (segment < first) {
			first = segment - MIN(segment, sizeof(map) - 1);
			if (!process_memory__read(jvm->memory, heap->segmap + first, map,
						  segment - first + 1))
				break;
		}
		const uint8_t hop = map[segment - first];

		if (hop == FREE_SEGMENT || hop > segment)
			break;
		if (!hop)
			return heap->low + (segment << heap->shift);
		segment -= hop;
	}
	return 0;
}

static enum blob_kind kind_of(const char *name)
{
	static const struct {
		const char *prefix;
		enum blob_kind kind;
	} kinds[] = {
		{ "nmethod", BLOB_COMPILED },
		{ "native nmethod", BLOB_NATIVE_CALL },
		{ "Interpreter", BLOB_INTERPRETER },
		{ "I2C/C2I adapters", BLOB_ADAPTERS },
		{ "vtable chunks", BLOB_DISPATCH },
		{ "InlineCacheBuffer", BLOB_DISPATCH },
		{ "MethodHandles adapters", BLOB_DISPATCH },
		{ "StubRoutines (continuation", BLOB_CONTINUATIONS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (text_starts_with(name, kinds[i].prefix))
			return kinds[i].kind;
	return BLOB_STUBS;
}

static bool is_method(const struct blob *blob)
{
	return blob->kind == BLOB_COMPILED || blob->kind == BLOB_NATIVE_CALL;
}

/* Returns where its places are noted. From Java 23 on, that is outside the code cache. */
static struct address_range describe_method(struct blob *blob, const struct vm_layout *layout,
					    struct cursor header)
{
	const bool is_apart = layout->nmethod_immutable_data.size;
	const uint64_t notes =
		is_apart ? vm_field__in(layout->nmethod_immutable_data, header) : blob->start;

	blob->compile_id = vm_field__in(layout->nmethod_compile_id, header);
	blob->method = vm_field__in(layout->nmethod_method, header);
	blob->verified_entry = vm_field__place(layout->nmethod_verified_entry, header, blob->code);
	blob->body = vm_field__place(layout->blob_frame_complete, header, blob->code);
	blob->stubs = vm_field__place(layout->nmethod_stubs, header, blob->start);
	blob->deopt_handlers[0] = vm_field__place(layout->nmethod_deopt, header, blob->start);
	blob->deopt_handlers[1] = vm_field__place(layout->nmethod_deopt_mh, header, blob->start);
	blob->original_pc_slot = (int32_t)vm_field__in(layout->nmethod_original_pc, header);
	blob->scopes = vm_field__place(layout->nmethod_scopes, header, notes);
	blob->metadata = layout->blob_mutable_data.size
				 ? vm_field__in(layout->blob_mutable_data, header) +
					   vm_field__in(layout->blob_relocation_size, header)
				 : vm_field__place(layout->nmethod_metadata, header, blob->start);
	return (struct address_range){ vm_field__place(layout->nmethod_pcs, header, notes),
				       is_apart ? blob->scopes
						: vm_field__place(layout->nmethod_dependencies,
								  header, notes) };
}

static bool read_header(struct jvm *jvm, uint64_t address, struct blob *blob,
			struct address_range *places)
{
	const struct vm_layout *layout = &jvm->layout;
	const uint64_t block = find_block(jvm, address);
	uint8_t bytes[LONGEST_HEADER];
	struct cursor all = cursor__over(
		bytes,
		block ? process_memory__read_some(jvm->memory, block, bytes, sizeof(bytes)) : 0);
	const struct cursor block_header = cursor__slice(&all, layout->block_bytes);
	const struct cursor header = cursor__slice(&all, cursor__left(&all));
	const uint64_t frame_words = vm_field__in(layout->blob_frame_size, header);
	char name[LONGEST_NAME];

	if (!vm_field__in(layout->block_is_used, block_header) ||
	    !process_memory__string(jvm->memory, vm_field__in(layout->blob_name, header), name,
				    sizeof(name)))
		return false;
	blob->start = block + layout->block_bytes;
	blob->code = vm_field__place(layout->blob_code, header, blob->start);
	blob->end = vm_field__place(layout->blob_size, header, blob->start);
	blob->kind = kind_of(name);
	blob->name = jvm__intern_string(jvm, name);
	blob->frame_size = frame_words < LARGEST_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0;
	/* Of the stubs, only those for foreign functions are ever freed. */
	blob->is_permanent =
		!is_method(blob) && !strcasestr(name, "upcall") && !strstr(name, "invoker");
	if (is_method(blob))
		*places = describe_method(blob, layout, header);
	return blob->start <= address && address < blob->end;
}

/* Makes a blob of a header. */
static struct blob *read_places(const struct jvm *jvm, const struct blob *header,
				struct address_range range)
{
	const uint64_t count = header->kind == BLOB_COMPILED
				       ? (range.end - range.start) / sizeof(struct pc_desc)
				       : 0;

	if (count > MOST_PLACES)
		return NULL;
	AUTO_FREE struct pc_desc *descs = memory_new(count + 1, sizeof(*descs));

	if (!process_memory__read(jvm->memory, range.start, descs, count * sizeof(*descs)))
		return NULL;
	struct blob *blob = memory_new(1, sizeof(*blob) + count * sizeof(*blob->places));

	*blob = *header;
	for (const struct pc_desc *desc = descs; desc < descs + count; desc++)
		if (desc->offset >= 0 && desc->scope > 0)
			blob->places[blob->place_count++] =
				(struct noted_place){ desc->offset, desc->scope, false };
	return blob;
}

static size_t first_ending_after(const struct jvm *jvm, uint64_t address)
{
	return FIRST_INDEX_WHERE(i, jvm->blobs.count, jvm->blobs.items[i].end > address);
}

/* It takes the place of those that it overlaps. */
static void insert(struct jvm *jvm, struct blob *blob)
{
	const size_t first = first_ending_after(jvm, blob->start);
	size_t last = first;

	while (last < jvm->blobs.count && jvm->blobs.items[last].blob->start < blob->end)
		free(jvm->blobs.items[last++].blob);
	vector_reserve(&jvm->blobs, jvm->blobs.count + 1);
	memmove(jvm->blobs.items + first + 1, jvm->blobs.items + last,
		(jvm->blobs.count - last) * sizeof(struct known_blob));
	jvm->blobs.count = jvm->blobs.count + 1 - (last - first);
	jvm->blobs.items[first] = (struct known_blob){ blob->end, blob };
	jvm->last_blob = blob;
	jvm->bytes += sizeof(*blob) + blob->place_count * sizeof(*blob->places);
}

static struct blob *known_at(struct jvm *jvm, uint64_t address)
{
	if (jvm->last_blob && jvm->last_blob->start <= address && address < jvm->last_blob->end)
		return jvm->last_blob;
	const size_t index = first_ending_after(jvm, address);

	if (index == jvm->blobs.count || jvm->blobs.items[index].blob->start > address)
		return NULL;
	return jvm->last_blob = jvm->blobs.items[index].blob;
}

struct blob *blobs__find(struct jvm *jvm, uint64_t address)
{
	struct blob *blob = known_at(jvm, address), header = { 0 };
	struct address_range places = { 0 };

	if (blob && ((blob->is_permanent && blob->sighting.proven_at) ||
		     sighting__holds(&blob->sighting, jvm, true)))
		return blob;
	if (jvm__is_full(jvm) || !read_header(jvm, address, &header, &places))
		return NULL;
	const bool is_new = !blob || blob->start != header.start || blob->end != header.end ||
			    blob->name != header.name || blob->compile_id != header.compile_id;

	if (is_new) {
		blob = read_places(jvm, &header, places);
		if (!blob)
			return NULL;
		insert(jvm, blob);
	}
	return sighting__renew(&blob->sighting, jvm, true, is_new) ? blob : NULL;
}

void blobs__drop(struct jvm *jvm)
{
	vector_for_each(known, &jvm->blobs)
		free(known->blob);
	vector_free(&jvm->blobs);
	jvm->last_blob = NULL;
}

struct noted_place *blob__next_place(struct blob *blob, uint64_t pc)
{
	const size_t index =
		FIRST_INDEX_WHERE(i, blob->place_count, blob->code + blob->places[i].offset >= pc);

	return index < blob->place_count ? &blob->places[index] : NULL;
}

/* A scope has the place of its caller's, the number of its method, and its bytecode index plus 1.
 */
static uint32_t read_scope(const struct blob *blob, struct jvm *jvm, uint32_t offset, int depth)
{
	uint8_t bytes[SCOPE_BYTES];
	struct cursor stream =
		cursor__over(bytes, process_memory__read_some(jvm->memory, blob->scopes + offset,
							      bytes, sizeof(bytes)));
	const uint32_t caller_offset = jvm__take_number(jvm, &stream);
	const uint64_t number = jvm__take_number(jvm, &stream);
	const uint32_t position = jvm__take_number(jvm, &stream);

	if (stream.failed || depth == DEEPEST_INLINING)
		return 0;
	const uint32_t caller = caller_offset ? read_scope(blob, jvm, caller_offset, depth + 1) : 0;

	if (caller_offset && !caller)
		return 0;
	const struct java_method *method = methods__find(
		jvm, caller ? process_memory__number(
				      jvm->memory, blob->metadata + (number - 1) * sizeof(uint64_t),
				      sizeof(uint64_t))
			    : blob->method);

	return method ? java_method__scope(method, jvm, position - !!position, caller) : 0;
}

static bool is_still_there(const struct blob *blob, struct jvm *jvm)
{
	const struct vm_layout *layout = &jvm->layout;

	/* Memory outside the code cache may be freed while the blob's header stays. */
	return vm_field__read(layout->nmethod_compile_id, jvm->memory, blob->start) ==
		       blob->compile_id &&
	       (!layout->nmethod_immutable_data.size ||
		find_block(jvm, blob->start) + layout->block_bytes == blob->start);
}

uint32_t blob__scope(struct blob *blob, struct jvm *jvm, struct noted_place *place)
{
	if (!place) {
		const struct java_method *method =
			blob->own_scope ? NULL : methods__find(jvm, blob->method);

		if (method)
			blob->own_scope = java_method__scope(method, jvm, 0, 0);
		return blob->own_scope;
	}
	if (!place->is_read) {
		const uint32_t scope =
			jvm__is_full(jvm) ? 0 : read_scope(blob, jvm, place->scope, 0);

		if (!scope || !is_still_there(blob, jvm))
			return 0;
		*place = (struct noted_place){ place->offset, scope, true };
	}
	return place->scope;
}
