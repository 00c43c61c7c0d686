#include "binary/plt.h"

#include "base/text.h"
#include "binary/elf_tables.h"

enum {
	MOST_SLOTS = 1 << 20,
	X86_STUB_SIZE = 16,
	X86_SHORT_STUB_SIZE = 8,
	ARM64_LONGEST_STUB = 6, /* Instructions, with a landing pad and pointer authentication. */
};

static const struct elf_section *section_at(const struct binary *binary, uint64_t address)
{
	vector_for_each(section, &binary__layout(binary)->sections)
		if (address - section->address < section->size && (section->flags & SHF_EXECINSTR))
			return section;
	return NULL;
}

bool plt_contains(const struct binary *binary, uint64_t address)
{
	const struct elf_section *section = section_at(binary, address);

	return section &&
	       (text_starts_with(section->name, ".plt") || strcmp(section->name, ".iplt") == 0);
}

static bool skip_prefix(struct cursor *in, const char *bytes)
{
	const size_t size = strlen(bytes);

	return cursor__left(in) >= size && memcmp(in->bytes + in->position, bytes, size) == 0 &&
	       cursor__take(in, size);
}

/* The slot of the x86 stub at `start`, or 0. */
static uint64_t decode_x86(struct binary *binary, uint64_t start, size_t size)
{
	const struct elf_layout *layout = binary__layout(binary);
	const struct elf_section *got =
		elf_layout__section(layout, ".got.plt") ?: elf_layout__section(layout, ".got");
	uint8_t code[X86_STUB_SIZE];
	struct cursor in = cursor__over(code, size);
	uint64_t base;

	if (binary__read_at_address(binary, start, code, size))
		return 0;
	skip_prefix(&in, layout->is_64_bit ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb"); /* endbr */
	if (skip_prefix(&in, "\x41\xbb")) /* mov $index, %r11d */
		cursor__u32(&in);
	skip_prefix(&in, "\xf2");	  /* bnd */
	if (skip_prefix(&in, "\xff\x25")) /* jmp *offset(%rip), or in 32 bits jmp *address */
		base = layout->is_64_bit ? start + in.position + 4 : 0;
	else if (got && skip_prefix(&in, "\xff\xa3")) /* jmp *offset(%ebx) */
		base = got->address;
	else
		return 0;
	const int32_t offset = (int32_t)cursor__u32(&in);

	return in.failed ? 0 : base + offset;
}

static uint64_t x86_slot(struct binary *binary, const struct elf_section *section, uint64_t address)
{
	const uint64_t offset = address - section->address;
	const uint64_t half = section->address + offset - offset % X86_SHORT_STUB_SIZE;

	/* Linkers do not all record the size of a stub. A short one is whole in 8 bytes. */
	return decode_x86(binary, half, X86_SHORT_STUB_SIZE)
		       ?: decode_x86(binary, address - offset % X86_STUB_SIZE, X86_STUB_SIZE);
}

/* A stub is "adrp x16, page; ldr x17, [x16, offset]; add; br x17", perhaps after "bti c". */
static uint64_t arm64_slot(struct binary *binary, uint64_t address)
{
	const uint32_t bti_c = 0xd503245f, br_x17 = 0xd61f0220;
	uint64_t at = address & ~UINT64_C(3);
	uint32_t code[2];

	for (int steps = 0; steps < ARM64_LONGEST_STUB; steps++) {
		if (binary__read_at_address(binary, at, code, sizeof(code)) ||
		    (steps && code[0] == br_x17))
			return 0;
		if ((code[0] & 0x9f00001f) == 0x90000010 && (code[1] & 0xffc003ff) == 0xf9400211) {
			const uint32_t pages = (code[0] >> 5 & 0x7ffff) << 2 | (code[0] >> 29 & 3);
			const int64_t distance = (int64_t)(int32_t)(pages << 11) * 2;

			return (at & ~UINT64_C(0xfff)) + distance +
			       (code[1] >> 10 & 0xfff) * UINT64_C(8);
		}
		at += code[0] == bti_c ? 4 : -4;
	}
	return 0;
}

struct slot_reading {
	struct plt *plt;
	uint32_t global_data, jump_slot, indirect, relative; /* This machine's relocation types. */
	const struct elf_section *sections, *got;
};

static void add_slot(const struct elf_relocation *relocation, void *closure)
{
	const struct slot_reading *reading = closure;
	struct plt *plt = reading->plt;
	struct plt_slot slot = { .address = relocation->place };

	/* Elsewhere, a relative one only gives a variable its first value. */
	if (relocation->type == reading->indirect ||
	    (relocation->type == reading->relative && reading->got &&
	     relocation->place - reading->got->address < reading->got->size)) {
		slot.resolver = relocation->addend;
	} else if (relocation->symbols && (relocation->type == reading->jump_slot ||
					   relocation->type == reading->global_data)) {
		slot.symbol = relocation->symbol;
		plt->symbols = relocation->symbols - reading->sections;
	}
	if ((slot.resolver || slot.symbol) && plt->slots.count < MOST_SLOTS)
		vector_push(&plt->slots, slot);
}

static int compare_slots(const void *left, const void *right)
{
	const struct plt_slot *a = left, *b = right;

	return COMPARE(a->address, b->address);
}

/* A large library has far more relocations outside .rela.plt, and few stubs that need them. */
static void read_more_slots(struct plt *plt, struct binary *binary)
{
	const struct elf_layout *layout = binary__layout(binary);
	const bool arm = layout->machine == EM_AARCH64;
	/* The two x86s agree on the first two numbers. */
	struct slot_reading reading = {
		.plt = plt,
		.global_data = arm ? R_AARCH64_GLOB_DAT : R_X86_64_GLOB_DAT,
		.jump_slot = arm ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT,
		.indirect = arm ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE,
		.relative = arm ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE,
		.sections = layout->sections.items,
		.got = elf_layout__section(layout, ".got"),
	};

	plt->slots.count = 0;
	elf_relocations__visit(binary, plt->readings++ ? "" : ".plt", add_slot, &reading);
	vector_sort(&plt->slots, compare_slots);
}

static const struct plt_slot *find_slot(struct plt *plt, struct binary *binary, uint64_t address)
{
	const struct plt_slot key = { .address = address };

	for (;; read_more_slots(plt, binary)) {
		const struct plt_slot *slot =
			plt->slots.count ? bsearch(&key, plt->slots.items, plt->slots.count,
						   sizeof(key), compare_slots)
					 : NULL;

		if (slot || plt->readings == 2)
			return slot;
	}
}

static const char *symbol_name(const struct plt *plt, struct binary *binary, uint32_t index,
			       struct string_pool *strings)
{
	const struct elf_layout *layout = binary__layout(binary);
	const struct elf_section *section = plt->symbols < layout->sections.count
						    ? &layout->sections.items[plt->symbols]
						    : NULL;
	struct section_reader *symbols = section_reader__new(binary, section);
	struct section_reader *names =
		section_reader__new(binary, elf_section__linked(layout, section));
	struct elf_symbol symbol;
	const char *name = elf_symbol__read(layout, symbols, index, &symbol)
				   ? section_reader__string(names, symbol.name)
				   : NULL;

	name = name && *name ? string_pool__keep(strings, name) : NULL;
	section_reader__free(symbols);
	section_reader__free(names);
	return name;
}

bool plt__find(struct plt *plt, struct binary *binary, uint64_t address,
	       struct string_pool *strings, struct plt_target *target)
{
	const uint16_t machine = binary__layout(binary)->machine;
	uint64_t place = 0;

	if (!plt_contains(binary, address))
		return false;
	if (machine == EM_AARCH64)
		place = arm64_slot(binary, address);
	else if (machine == EM_X86_64 || machine == EM_386)
		place = x86_slot(binary, section_at(binary, address), address);
	return plt__find_slot(plt, binary, place, strings, target);
}

bool plt__find_slot(struct plt *plt, struct binary *binary, uint64_t place,
		    struct string_pool *strings, struct plt_target *target)
{
	return place && plt__find_by_slot(plt, binary, place, strings, target);
}

bool plt__find_by_slot(struct plt *plt, struct binary *binary, uint64_t place,
		       struct string_pool *strings, struct plt_target *target)
{
	const struct plt_slot *slot = find_slot(plt, binary, place);

	if (!slot)
		return false;
	target->name = slot->symbol ? symbol_name(plt, binary, slot->symbol, strings) : NULL;
	target->resolver = slot->resolver;
	return target->name || target->resolver;
}

void plt__free(struct plt *plt)
{
	vector_free(&plt->slots);
	plt->readings = 0;
}
