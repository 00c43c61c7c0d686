#include "runtime/ruby/symbols.h"

#include "binary/cfi.h"
#include "binary/contents.h"
#include "unwind/code.h"

#define LARGEST_DATA (4 * MIB)

enum {
	MOST_INSTRUCTIONS = 256,
	/* ruby_global_symbols has a serial number, a hash table, and then the array. */
	ID_TABLE_WORD = 2,
};

/* What a short function calls last, or jumps to, on its way straight through. */
static uint64_t last_callee(struct binary *binary, const struct elf_symbol *function)
{
	struct code code = { .binary = binary,
			     .machine = machine__of(binary__architecture(binary)) };
	struct instruction instruction;
	uint64_t pc = function->address, callee = 0;

	for (int i = 0; code.machine && i < MOST_INSTRUCTIONS; i++) {
		if (pc - function->address >= function->size)
			return pc;
		if (!code__decode(&code, pc, &instruction))
			break;
		if (instruction.flow == FLOW_CALL)
			callee = instruction.target;
		else if (instruction.flow != FLOW_JUMP && !flow__goes_on(instruction.flow))
			return callee;
		pc = instruction.flow == FLOW_JUMP ? instruction.target : pc + instruction.size;
	}
	return 0;
}

struct address_range ruby_find_interpreter(const struct exports *exports)
{
	struct elf_symbol symbol;
	struct cfi_function function;

	if (find_any_symbol(exports, "rb_vm_exec", &symbol))
		return (struct address_range){ symbol.address, symbol.address + symbol.size };
	if (!exports__find(exports, "rb_iseq_eval", &symbol))
		return (struct address_range){ 0 };
	const uint64_t start = last_callee(exports->binary, &symbol);
	struct cfi *cfi = cfi__new(exports->binary);
	const bool is_function = cfi__find(cfi, start, &function) == 0 && function.start == start;

	cfi__free(cfi);
	return is_function ? (struct address_range){ start, function.end }
			   : (struct address_range){ 0 };
}

/* Without a symbol, it is known by how it starts out, if nothing else in the data does so. */
uint64_t ruby_find_id_table(const struct exports *exports, uint32_t first_free_serial)
{
	const struct elf_section *data =
		elf_layout__section(binary__layout(exports->binary), ".data");
	struct elf_symbol symbol;
	uint64_t found = 0;

	if (find_any_symbol(exports, "ruby_global_symbols", &symbol))
		return symbol.address + ID_TABLE_WORD * sizeof(uint64_t);
	if (!data || data->size > LARGEST_DATA)
		return 0;
	const size_t count = data->size / sizeof(uint64_t);
	AUTO_FREE uint64_t *words = memory_new(count + 1, sizeof(*words));

	if (binary__read(exports->binary, data->offset, words, count * sizeof(*words)))
		return 0;
	for (size_t i = 0; i + ID_TABLE_WORD < count; i++) {
		/* Before 4.0, the number is the last that is in use. */
		if (first_free_serial - words[i] > 1 || words[i + 1] || words[i + ID_TABLE_WORD])
			continue;
		if (found)
			return 0;
		found = data->address + (i + ID_TABLE_WORD) * sizeof(*words);
	}
	return found;
}
