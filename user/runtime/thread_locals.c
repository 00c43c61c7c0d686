#include "runtime/thread_locals.h"

#define LARGEST_BLOCK (1 * MIB)

enum {
	WORD = 8,
	ARM64_CONTROL_BYTES = 2 * WORD, /* Between the thread pointer and the first block. */
};

struct search {
	struct binary *binary;
	struct thread_locals *locals;
};

static enum locals_model model_of(uint32_t type, bool is_arm64)
{
	if (type == (is_arm64 ? R_AARCH64_TLS_TPREL : R_X86_64_TPOFF64))
		return LOCALS_BY_OFFSET;
	if (type == (is_arm64 ? R_AARCH64_TLS_DTPMOD : R_X86_64_DTPMOD64))
		return LOCALS_BY_MODULE;
	return type == (is_arm64 ? R_AARCH64_TLSDESC : R_X86_64_TLSDESC) ? LOCALS_BY_DESCRIPTOR
									 : LOCALS_NONE;
}

/* Any of the file's own variables leads to the block. */
static void take_if_own(const struct elf_relocation *relocation, void *closure)
{
	const struct search *search = closure;
	const struct elf_layout *layout = binary__layout(search->binary);
	const enum locals_model model = model_of(relocation->type, layout->machine == EM_AARCH64);
	struct elf_symbol symbol = { 0 };

	if (!model || search->locals->model)
		return;
	if (relocation->symbol) {
		struct section_reader *table =
			section_reader__new(search->binary, relocation->symbols);
		const bool was_read = elf_symbol__read(layout, table, relocation->symbol, &symbol);

		section_reader__free(table);
		if (!was_read || symbol.section == SHN_UNDEF)
			return;
	}
	search->locals->model = model;
	search->locals->slot = relocation->place + (model == LOCALS_BY_DESCRIPTOR ? WORD : 0);
	search->locals->offset = (int32_t)(0 - symbol.address - relocation->addend);
}

struct thread_locals thread_locals__of(const struct exports *exports)
{
	const struct elf_layout *layout = binary__layout(exports->binary);
	const struct elf_segment *segment = elf_layout__segment(layout, PT_TLS);
	const bool is_arm64 = layout->machine == EM_AARCH64;
	struct thread_locals locals = { 0 };
	char version[2];

	if (!segment || segment->memory_size > LARGEST_BLOCK || segment->alignment > LARGEST_BLOCK)
		return locals;
	locals.size = segment->memory_size;
	if (exports->debug_slot) {
		const uint32_t alignment = MAX(segment->alignment, 1);

		locals.model = LOCALS_FIXED;
		locals.offset = is_arm64 ? (int32_t)roundup(ARM64_CONTROL_BYTES, alignment)
					 : -(int32_t)roundup(locals.size, alignment);
		return locals;
	}
	/* The other C library is musl. */
	const bool is_glibc =
		find_text_after(exports->binary, ".dynstr", "libc.so.6", version, sizeof(version));

	locals.table = (int8_t)(!is_arm64 ? WORD : is_glibc ? 0 : -WORD);
	locals.entry_bytes = is_glibc ? 2 * WORD : WORD;
	elf_relocations__visit(exports->binary, "", take_if_own,
			       &(struct search){ exports->binary, &locals });
	return locals;
}
