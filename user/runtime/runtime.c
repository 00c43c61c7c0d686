#include "runtime/runtime.h"

#include "base/search.h"
#include "bpf/runtime_list.h"

#define DECLARE(name) extern const struct runtime name##_runtime;
EACH_RUNTIME(DECLARE, DECLARE)

const struct runtime *runtime_at(size_t index)
{
#define LIST(name) &name##_runtime,
	static const struct runtime *const all[] = { EACH_RUNTIME(LIST, LIST) };

	return index < RUNTIME_COUNT ? all[index] : NULL;
}

void named_frames__add(struct named_frames *named, const char *name, const char *file,
		       uint32_t line)
{
	vector_push(&named->frames,
		    (struct language_frame){ string_pool__keep(&named->strings, name),
					     string_pool__keep(&named->strings, file), line });
}

void named_frames__free(struct named_frames *named)
{
	vector_free(&named->frames);
	string_pool__free(&named->strings);
}

static void complete_use(struct runtime_file *file, const struct exports *exports, size_t id)
{
	struct runtime_use *use = &file->use;

	use->runtime = id;
	use->code = file->entry.start;
	vector_for_each(segment, &binary__layout(exports->binary)->segments)
		if (segment->type == PT_LOAD)
			use->end = MAX(use->end, segment->address + segment->size);
	use->dynamic = exports->debug_slot ? 0 : exports->dynamic;
	use->digest = hash_bytes(use, sizeof(*use));
}

struct runtime_file *runtime_file__recognize(const struct exports *exports)
{
	for (size_t id = 0; id < RUNTIME_COUNT; id++) {
		struct runtime_file found = { .runtime = runtime_at(id) };

		if (!found.runtime->recognize(exports, &found))
			continue;
		complete_use(&found, exports, id);
		return memcpy(NEW(struct runtime_file), &found, sizeof(found));
	}
	return NULL;
}

void runtime_file__free(struct runtime_file *file)
{
	if (file)
		vector_free(&file->own_code);
	free(file);
}

bool runtime_file__owns(const struct runtime_file *file, uint64_t address)
{
	const struct address_range *ranges = file->own_code.items;
	const size_t index = FIRST_INDEX_WHERE(i, file->own_code.count, ranges[i].end > address);

	return !file->own_code.count ||
	       (index < file->own_code.count && ranges[index].start <= address);
}

struct global_function {
	struct address_range range;
	bool is_own;
};

struct global_functions {
	bool (*is_own)(const char *name);
	VECTOR(struct global_function) all;
};

static bool add_if_global(const char *name, const struct elf_symbol *symbol, void *closure)
{
	struct global_functions *functions = closure;
	const bool is_own = functions->is_own(name);

	if (symbol->type == STT_FUNC && (symbol->binding != STB_LOCAL || is_own))
		vector_push(&functions->all,
			    (struct global_function){
				    { symbol->address, symbol->address + symbol->size }, is_own });
	return false;
}

static int by_start(const void *left, const void *right)
{
	return COMPARE(((const struct global_function *)left)->range.start,
		       ((const struct global_function *)right)->range.start);
}

/* A linker keeps a library's objects together, static functions and all. */
void runtime_file__find_own_code(struct runtime_file *file, struct binary *binary)
{
	struct global_functions functions = { .is_own = file->is_own };
	bool follows_own = false;

	if (!file->is_own || !binary)
		return;
	file->is_own = NULL;
	visit_defined_symbols(binary, add_if_global, &functions);
	vector_sort(&functions.all, by_start);
	vector_for_each(function, &functions.all) {
		if (function->is_own && follows_own)
			vector_last(&file->own_code)->end = function->range.end;
		else if (function->is_own)
			vector_push(&file->own_code, function->range);
		follows_own = function->is_own;
	}
	vector_free(&functions.all);
}
