#include "capture/kernel/kernel_names.h"

#include "base/string_pool.h"

enum {
	BPF_TAG_DIGITS = 16
};

struct symbol_cache {
	struct table indices; /* By address, from 1. */
	VECTOR(struct kernel_symbol) symbols;
};

struct new_code {
	uint64_t start, end, time;
};

struct kernel_names {
	struct bpf_side *side;
	struct string_pool strings;
	const char *kernel_module;
	struct symbol_cache built_in, loadable;
	VECTOR(struct new_code) new_code;
};

static void symbol_cache__free(struct symbol_cache *cache)
{
	table__free(&cache->indices);
	vector_free(&cache->symbols);
}

static const struct kernel_symbol *symbol_cache__find(const struct symbol_cache *cache,
						      uint64_t address)
{
	const uint64_t index = table__get(&cache->indices, address, 0);

	return index ? &cache->symbols.items[index - 1] : NULL;
}

struct kernel_names *kernel_names__new(struct bpf_side *side)
{
	struct kernel_names *names = NEW(struct kernel_names);

	names->side = side;
	names->kernel_module = string_pool__keep(&names->strings, "[kernel]");
	return names;
}

void kernel_names__free(struct kernel_names *names)
{
	if (!names)
		return;
	symbol_cache__free(&names->built_in);
	symbol_cache__free(&names->loadable);
	vector_free(&names->new_code);
	string_pool__free(&names->strings);
	free(names);
}

static bool is_bpf_code(const char *name)
{
	static const char program[] = "bpf_prog_", trampoline[] = "bpf_trampoline_";

	if (strncmp(name, program, strlen(program)) == 0)
		return strspn(name + strlen(program), "0123456789abcdef") == BPF_TAG_DIGITS;
	return strncmp(name, trampoline, strlen(trampoline)) == 0 &&
	       strspn(name + strlen(trampoline), "0123456789") > 0;
}

static struct kernel_symbol unknown_symbol(const struct kernel_names *names)
{
	return (struct kernel_symbol){ .name = "", .module = names->kernel_module };
}

static struct kernel_symbol ask_kernel(struct kernel_names *names, uint64_t address)
{
	const char *text = bpf_side__describe_address(names->side, address);
	const char *plus = strstr(text, "+0x"), *module = strstr(text, " [");

	if (!plus)
		return unknown_symbol(names);
	const bool is_bpf = is_bpf_code(text);
	const uint32_t name = string_pool__intern_n(&names->strings, text, plus - text);

	return (struct kernel_symbol){
		.name = string_pool__get(&names->strings, name),
		.module = is_bpf   ? string_pool__keep(&names->strings, "[bpf]")
			  : module ? string_pool__keep(&names->strings, module + 1)
				   : names->kernel_module,
		.offset = strtoul(plus + 1, NULL, 16),
		.is_bpf = is_bpf,
	};
}

struct kernel_symbol kernel_names__find(struct kernel_names *names, uint64_t address, uint64_t time)
{
	const struct kernel_symbol *known = symbol_cache__find(&names->built_in, address);

	if (known)
		return *known;
	vector_for_each(code, &names->new_code)
		if (code->start <= address && address < code->end && time < code->time)
			return unknown_symbol(names);
	known = symbol_cache__find(&names->loadable, address);
	if (known)
		return *known;

	const struct kernel_symbol symbol = ask_kernel(names, address);
	struct symbol_cache *cache = *symbol.name && symbol.module == names->kernel_module
					     ? &names->built_in
					     : &names->loadable;

	vector_push(&cache->symbols, symbol);
	table__put(&cache->indices, address, 0, cache->symbols.count);
	return symbol;
}

void kernel_names__note_new_code(struct kernel_names *names, uint64_t start, uint64_t end,
				 uint64_t time)
{
	vector_push(&names->new_code, (struct new_code){ start, end, time });
	symbol_cache__free(&names->loadable);
}

void kernel_names__retire(struct kernel_names *names, uint64_t time)
{
	if (names->new_code.count && vector_last(&names->new_code)->time < time)
		names->new_code.count = 0;
	symbol_cache__free(&names->loadable);
}
