#include "binary/exports.h"

#define SEARCHED_PART (64 * KIB)
#define MOST_SEARCHED_BYTES (64 * MIB)

enum {
	MOST_DYNAMIC_ENTRIES = 512,
	LONGEST_CHAIN = 256,
	LONGEST_NAME = 256,
	MOST_SYMBOLS = 1 << 22,
};

static bool read_at(const struct exports *exports, uint64_t address, void *bytes, size_t size)
{
	const uint64_t offset = address - exports->hashes;

	if (offset >= exports->head_size || size > exports->head_size - offset)
		return binary__read_at_address(exports->binary, address, bytes, size) == 0;
	memcpy(bytes, exports->head + offset, size);
	return true;
}

static bool read_head(struct exports *exports)
{
	const struct elf_segment *segment =
		elf_layout__segment_at(binary__layout(exports->binary), exports->hashes);
	const size_t size = segment ? MIN(segment->address + segment->size - exports->hashes,
					  sizeof(exports->head))
				    : 0;

	if (!read_at(exports, exports->hashes, exports->head, size))
		return false;
	exports->head_size = size;
	return read_at(exports, exports->hashes, &exports->hashing, sizeof(exports->hashing));
}

struct exports exports__of(struct binary *binary)
{
	const struct elf_layout *layout = binary__layout(binary);
	const struct elf_segment *dynamic = elf_layout__segment(layout, PT_DYNAMIC);
	struct exports exports = { .binary = binary };
	Elf64_Dyn entries[MOST_DYNAMIC_ENTRIES];
	const size_t count = dynamic ? MIN(dynamic->size, sizeof(entries)) / sizeof(*entries) : 0;

	if (!count || !layout->is_64_bit ||
	    binary__read(binary, dynamic->offset, entries, count * sizeof(*entries)))
		return exports;
	exports.dynamic = dynamic->address;
	for (size_t i = 0; i < count && entries[i].d_tag != DT_NULL; i++) {
		if (entries[i].d_tag == DT_SYMTAB)
			exports.symbols = entries[i].d_un.d_ptr;
		else if (entries[i].d_tag == DT_STRTAB)
			exports.strings = entries[i].d_un.d_ptr;
		else if (entries[i].d_tag == DT_GNU_HASH)
			exports.hashes = entries[i].d_un.d_ptr;
		else if (entries[i].d_tag == DT_DEBUG)
			exports.debug_slot =
				dynamic->address + i * sizeof(*entries) + offsetof(Elf64_Dyn, d_un);
	}
	if (exports.hashes && (!read_head(&exports) || !exports.hashing.bucket_count ||
			       !exports.hashing.filter_words))
		exports.hashes = 0;
	return exports;
}

static uint32_t gnu_hash(const char *name)
{
	uint32_t hash = 5381;

	while (*name)
		hash = hash * 33 + (uint8_t)*name++;
	return hash;
}

static bool is_symbol(const struct exports *exports, uint32_t index, const char *name,
		      struct elf_symbol *symbol)
{
	const size_t size = strlen(name) + 1;
	char text[LONGEST_NAME];
	Elf64_Sym entry;

	if (size > sizeof(text) ||
	    !read_at(exports, exports->symbols + index * sizeof(entry), &entry, sizeof(entry)) ||
	    !read_at(exports, exports->strings + entry.st_name, text, size) ||
	    memcmp(text, name, size) != 0 || entry.st_shndx == SHN_UNDEF)
		return false;
	*symbol = (struct elf_symbol){ .address = entry.st_value,
				       .size = entry.st_size,
				       .section = entry.st_shndx,
				       .type = ELF64_ST_TYPE(entry.st_info),
				       .binding = ELF64_ST_BIND(entry.st_info) };
	return true;
}

bool exports__find(const struct exports *exports, const char *name, struct elf_symbol *symbol)
{
	const uint32_t hash = gnu_hash(name);
	const uint64_t filter = exports->hashes + sizeof(exports->hashing);
	const uint64_t buckets = filter + exports->hashing.filter_words * sizeof(uint64_t);
	const uint64_t chains = buckets + exports->hashing.bucket_count * sizeof(uint32_t);
	uint32_t index, link = 0;

	if (!exports->hashes ||
	    !read_at(exports, buckets + hash % exports->hashing.bucket_count * sizeof(index),
		     &index, sizeof(index)) ||
	    !index || index < exports->hashing.first_symbol)
		return false;
	/* A chain holds its symbols' hashes, with the lowest bit set in the last. */
	for (size_t i = 0; i < LONGEST_CHAIN && link % 2 == 0; i++, index++) {
		if (!read_at(exports,
			     chains + (index - exports->hashing.first_symbol) * sizeof(link), &link,
			     sizeof(link)))
			return false;
		if (link / 2 == hash / 2 && is_symbol(exports, index, name, symbol))
			return true;
	}
	return false;
}

bool visit_defined_symbols(struct binary *binary, symbol_visitor *visit, void *closure)
{
	const struct elf_layout *layout = binary__layout(binary);
	const struct elf_section *table =
		elf_layout__section(layout, ".symtab") ?: elf_layout__section(layout, ".dynsym");
	struct section_reader *symbols = section_reader__new(binary, table);
	struct section_reader *names =
		section_reader__new(binary, elf_section__linked(layout, table));
	struct elf_symbol symbol;
	bool is_done = false;

	for (uint64_t i = 0;
	     !is_done && i < MOST_SYMBOLS && elf_symbol__read(layout, symbols, i, &symbol); i++) {
		const char *name = section_reader__string(names, symbol.name);

		is_done = name && symbol.section != SHN_UNDEF && visit(name, &symbol, closure);
	}
	section_reader__free(symbols);
	section_reader__free(names);
	return is_done;
}

struct wanted_symbol {
	const char *name;
	struct elf_symbol *found;
};

static bool take_if_wanted(const char *name, const struct elf_symbol *symbol, void *closure)
{
	const struct wanted_symbol *wanted = closure;

	if (strcmp(name, wanted->name) != 0)
		return false;
	*wanted->found = *symbol;
	return true;
}

bool find_any_symbol(const struct exports *exports, const char *name, struct elf_symbol *symbol)
{
	return exports__find(exports, name, symbol) ||
	       visit_defined_symbols(exports->binary, take_if_wanted,
				     &(struct wanted_symbol){ name, symbol });
}

bool find_text_after(struct binary *binary, const char *section, const char *prefix, char *text,
		     size_t size)
{
	const struct elf_section *found = elf_layout__section(binary__layout(binary), section);
	const size_t length = strlen(prefix);

	if (!found || found->size > MOST_SEARCHED_BYTES)
		return false;
	AUTO_FREE char *part = memory_new(SEARCHED_PART + length + size, 1);

	for (uint64_t start = roundup(found->size, SEARCHED_PART); start;) {
		start -= SEARCHED_PART;
		const size_t count = MIN(found->size - start, SEARCHED_PART + length + size - 1);

		if (binary__read(binary, found->offset + start, part, count))
			return false;
		part[count] = 0;
		const char *match = memmem(part, count, prefix, length);

		if (match) {
			*(char *)mempcpy(text, match + length, strnlen(match + length, size - 1)) =
				0;
			return true;
		}
	}
	return false;
}
