#include "binary/dynamic_tables.h"

#include "base/cursor.h"
#include "base/file.h"

#define LARGEST_DYNAMIC (16 * KIB)
#define LARGEST_BUCKETS (4 * MIB)
#define LONGEST_CHAIN (4 * KIB)

struct image {
	const struct elf_layout *layout;
	int fd;
	struct buffer bytes;
};

struct dynamic_entries {
	uint64_t symbols, strings, strings_size, hash, gnu_hash;
};

/* Up to `size` bytes, as many as their segment has. Valid until the next call. */
static struct cursor view(struct image *image, uint64_t address, size_t size)
{
	const struct elf_segment *segment = elf_layout__segment_at(image->layout, address);

	if (!segment)
		return cursor__over(NULL, 0);
	const uint64_t within = address - segment->address;

	size = MIN(size, segment->size - within);
	uint8_t *room = buffer__room(&image->bytes, size);

	return cursor__over(
		room, file_read_at(image->fd, segment->offset + within, room, size) ? 0 : size);
}

static struct dynamic_entries read_entries(struct image *image, const struct elf_segment *dynamic)
{
	const size_t word = elf_layout__word_size(image->layout);
	struct cursor in = view(image, dynamic->address, MIN(dynamic->size, LARGEST_DYNAMIC));
	struct dynamic_entries entries = { 0 };

	for (uint64_t tag; (tag = cursor__number(&in, word)) != DT_NULL && !in.failed;) {
		const uint64_t value = cursor__number(&in, word);

		if (tag == DT_SYMTAB)
			entries.symbols = value;
		else if (tag == DT_STRTAB)
			entries.strings = value;
		else if (tag == DT_STRSZ)
			entries.strings_size = value;
		else if (tag == DT_HASH)
			entries.hash = value;
		else if (tag == DT_GNU_HASH)
			entries.gnu_hash = value;
	}
	return entries;
}

/* The last symbol ends the chain that begins last. */
static uint64_t count_by_gnu_hash(struct image *image, uint64_t address)
{
	const size_t entry = sizeof(uint32_t);
	struct cursor in = view(image, address, 4 * entry);
	const uint64_t buckets_size = cursor__u32(&in) * (uint64_t)entry;
	const uint64_t first_hashed = cursor__u32(&in);
	const uint64_t filter_size = cursor__u32(&in) * elf_layout__word_size(image->layout);
	const uint64_t buckets = address + 4 * entry + filter_size;
	uint64_t last = 0;

	if (in.failed || buckets_size > LARGEST_BUCKETS)
		return 0;
	for (in = view(image, buckets, buckets_size); cursor__left(&in) >= entry;) {
		const uint32_t start = cursor__u32(&in);

		last = MAX(last, start);
	}
	if (last < first_hashed)
		return 0;
	in = view(image, buckets + buckets_size + (last - first_hashed) * entry, LONGEST_CHAIN);
	while (!(cursor__u32(&in) & 1) && !in.failed)
		last++;
	return in.failed ? 0 : last + 1;
}

static uint64_t count_symbols(struct image *image, const struct dynamic_entries *entries)
{
	if (!entries->hash)
		return entries->gnu_hash ? count_by_gnu_hash(image, entries->gnu_hash) : 0;
	struct cursor in = view(image, entries->hash, 2 * sizeof(uint32_t));

	cursor__u32(&in); /* The number of buckets. */
	return cursor__u32(&in);
}

static bool place(const struct elf_layout *layout, struct elf_section *section)
{
	const struct elf_segment *segment = elf_layout__segment_at(layout, section->address);

	if (!segment || !section->address || !section->size ||
	    section->size > segment->size - (section->address - segment->address))
		return false;
	section->flags = SHF_ALLOC;
	section->offset = segment->offset + (section->address - segment->address);
	return true;
}

void elf_layout__add_dynamic_tables(struct elf_layout *layout, int fd)
{
	const struct elf_segment *dynamic = elf_layout__segment(layout, PT_DYNAMIC);
	struct image image = { .layout = layout, .fd = fd };

	if (layout->sections.count || !dynamic)
		return;
	const struct dynamic_entries entries = read_entries(&image, dynamic);
	struct elf_section strings = { .name = ".dynstr",
				       .type = SHT_STRTAB,
				       .address = entries.strings,
				       .size = entries.strings_size };
	struct elf_section symbols = { .name = ".dynsym",
				       .type = SHT_DYNSYM,
				       .link = 1,
				       .address = entries.symbols,
				       .size = count_symbols(&image, &entries) *
					       (layout->is_64_bit ? sizeof(Elf64_Sym)
								  : sizeof(Elf32_Sym)) };

	buffer__free(&image.bytes);
	if (!place(layout, &strings) || !place(layout, &symbols))
		return;
	vector_push(&layout->sections, (struct elf_section){ .name = "" });
	vector_push(&layout->sections, strings);
	vector_push(&layout->sections, symbols);
	layout->lacks_section_headers = true;
}
