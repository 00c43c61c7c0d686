/*
 * libelf would size its tables by what the file claims. This runs while the sample rings fill, so
 * it reads a bounded amount whatever the file says.
 */
#include "binary/elf_layout.h"

#include <errno.h>
#include <xxhash.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "binary/dynamic_tables.h"

enum {
	MAX_SEGMENTS = 1024,
	MAX_SECTIONS = 16384,
	MAX_NAMES_SIZE = 1 << 20,
	MAX_NOTES_SIZE = 1 << 14,
	MAX_NOTE_AREAS = 16,
	NOTE_GO_BUILD_ID = 4,
};

struct header_table {
	uint64_t offset;
	uint16_t entry_size, count;
};

static uint64_t read_word(const struct elf_layout *layout, struct cursor *in)
{
	return cursor__number(in, elf_layout__word_size(layout));
}

static void add_to_digest(struct elf_layout *layout, const void *bytes, size_t size)
{
	layout->digest = XXH3_64bits_withSeed(bytes, size, layout->digest);
}

/* With a terminator after it; NULL on failure. */
static void *read_block(int fd, uint64_t offset, size_t size)
{
	AUTO_FREE void *bytes = memory_new(size + 1, 1);

	return file_read_at(fd, offset, bytes, size) ? NULL : TAKE(bytes);
}

static bool read_segments(struct elf_layout *layout, int fd, struct header_table table)
{
	const size_t size = (size_t)table.count * table.entry_size;

	if (!table.count)
		return true;
	if (table.count > MAX_SEGMENTS ||
	    table.entry_size != (layout->is_64_bit ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return false;
	AUTO_FREE void *bytes = read_block(fd, table.offset, size);

	if (!bytes)
		return false;
	add_to_digest(layout, bytes, size);
	for (struct cursor all = cursor__over(bytes, size); cursor__left(&all);) {
		struct cursor in = cursor__slice(&all, table.entry_size);
		struct elf_segment segment = { .type = cursor__u32(&in) };

		if (layout->is_64_bit)
			segment.flags = cursor__u32(&in);
		segment.offset = read_word(layout, &in);
		segment.address = read_word(layout, &in);
		read_word(layout, &in); /* The physical address. */
		segment.size = read_word(layout, &in);
		segment.memory_size = read_word(layout, &in);
		if (!layout->is_64_bit)
			segment.flags = cursor__u32(&in);
		segment.alignment = read_word(layout, &in);
		vector_push(&layout->segments, segment);
	}
	return true;
}

static struct elf_section parse_section(const struct elf_layout *layout, struct cursor *in,
					uint32_t *name)
{
	struct elf_section section = { .name = "" };

	*name = cursor__u32(in);
	section.type = cursor__u32(in);
	section.flags = read_word(layout, in);
	section.address = read_word(layout, in);
	section.offset = read_word(layout, in);
	section.size = read_word(layout, in);
	section.link = cursor__u32(in);
	cursor__u32(in);       /* More about the link. */
	read_word(layout, in); /* The alignment. */
	read_word(layout, in); /* An entry's size. */
	return section;
}

/* A program runs without its sections, so a broken table is only an absent one. */
static void read_sections(struct elf_layout *layout, int fd, struct header_table table,
			  uint16_t names_index)
{
	const size_t size = (size_t)table.count * table.entry_size;
	uint32_t name;

	if (table.count > MAX_SECTIONS || names_index >= table.count ||
	    table.entry_size != (layout->is_64_bit ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr)))
		return;
	AUTO_FREE void *bytes = read_block(fd, table.offset, size);

	if (!bytes)
		return;
	add_to_digest(layout, bytes, size);
	struct cursor in = cursor__over(bytes, size);

	cursor__seek(&in, (size_t)names_index * table.entry_size);
	const struct elf_section names = parse_section(layout, &in, &name);

	if (names.size <= MAX_NAMES_SIZE)
		layout->section_names = read_block(fd, names.offset, names.size);
	for (cursor__seek(&in, 0); cursor__left(&in);) {
		struct elf_section section = parse_section(layout, &in, &name);

		if (layout->section_names && name < names.size)
			section.name = layout->section_names + name;
		vector_push(&layout->sections, section);
	}
}

static void read_notes(struct elf_layout *layout, int fd, uint64_t offset, uint64_t size)
{
	size = MIN(size, MAX_NOTES_SIZE);
	AUTO_FREE void *bytes = read_block(fd, offset, size);

	for (struct cursor in = cursor__over(bytes, size); cursor__left(&in);) {
		const uint64_t owner_size = cursor__u32(&in);
		const uint64_t value_size = cursor__u32(&in);
		const uint32_t type = cursor__u32(&in);
		struct cursor padded_owner = cursor__slice(&in, roundup(owner_size, 4));
		const char *owner = cursor__string(&padded_owner);
		const uint8_t *value = cursor__take(&in, value_size);

		if (!value)
			return;
		cursor__take(&in, -value_size % 4);
		if (type == NT_GNU_BUILD_ID && strcmp(owner, "GNU") == 0 &&
		    value_size <= ELF_MAX_BUILD_ID && !layout->build_id[0]) {
			text_write_hex(layout->build_id, value, value_size);
			add_to_digest(layout, value, value_size);
		} else if (type == NOTE_GO_BUILD_ID && strcmp(owner, "Go") == 0 &&
			   memchr(value, '/', value_size)) {
			/* Hashes are joined by slashes; some build systems write a fixed word. */
			layout->has_go_build_id = true;
			add_to_digest(layout, value, value_size);
		}
	}
}

/* Go's linker leaves notes out of the segments, and a debug file's segments are stale. */
static void read_build_ids(struct elf_layout *layout, int fd)
{
	unsigned areas = 0;

	vector_for_each(section, &layout->sections)
		if (section->type == SHT_NOTE && areas++ < MAX_NOTE_AREAS)
			read_notes(layout, fd, section->offset, section->size);
	if (areas)
		return;
	vector_for_each(segment, &layout->segments)
		if (segment->type == PT_NOTE && areas++ < MAX_NOTE_AREAS)
			read_notes(layout, fd, segment->offset, segment->size);
}

int elf_layout__read(struct elf_layout *layout, int fd)
{
	uint8_t header[sizeof(Elf64_Ehdr)];
	struct header_table segments, sections;
	const int error = file_read_at(fd, 0, header, sizeof(header));

	*layout = (struct elf_layout){ 0 };
	if (error)
		return error == -ENODATA ? -ENOEXEC : error;
	if (memcmp(header, ELFMAG, SELFMAG) != 0 || header[EI_DATA] != ELFDATA2LSB ||
	    (header[EI_CLASS] != ELFCLASS32 && header[EI_CLASS] != ELFCLASS64))
		return -ENOEXEC;
	struct cursor in = cursor__over(header + EI_NIDENT, sizeof(header) - EI_NIDENT);

	layout->is_64_bit = header[EI_CLASS] == ELFCLASS64;
	cursor__u16(&in); /* The type. */
	layout->machine = cursor__u16(&in);
	cursor__u32(&in); /* The version. */
	layout->entry = read_word(layout, &in);
	segments.offset = read_word(layout, &in);
	sections.offset = read_word(layout, &in);
	cursor__u32(&in); /* The flags. */
	cursor__u16(&in); /* This header's size. */
	segments.entry_size = cursor__u16(&in);
	segments.count = cursor__u16(&in);
	sections.entry_size = cursor__u16(&in);
	sections.count = cursor__u16(&in);
	add_to_digest(layout, header, sizeof(header));
	if (!read_segments(layout, fd, segments))
		return -ENOEXEC;
	read_sections(layout, fd, sections, cursor__u16(&in));
	read_build_ids(layout, fd);
	elf_layout__add_dynamic_tables(layout, fd);
	return 0;
}

void elf_layout__free(struct elf_layout *layout)
{
	vector_free(&layout->segments);
	vector_free(&layout->sections);
	free(TAKE(layout->section_names));
}

const struct elf_section *elf_layout__section(const struct elf_layout *layout, const char *name)
{
	vector_for_each(section, &layout->sections)
		if (strcmp(section->name, name) == 0)
			return section;
	return NULL;
}

const struct elf_section *elf_layout__debug_section(const struct elf_layout *layout,
						    const char *name)
{
	static const char *const prefixes[] = { ".debug_", ".zdebug_" };
	const struct elf_section *found = NULL;

	/* GCC gives each type unit a section of the same name, and the real unit the last. */
	for (size_t i = 0; !found && i < ARRAY_SIZE(prefixes); i++)
		vector_for_each(section, &layout->sections)
			if (text_starts_with(section->name, prefixes[i]) &&
			    strcmp(section->name + strlen(prefixes[i]), name) == 0)
				found = section;
	return found;
}

const struct elf_segment *elf_layout__segment(const struct elf_layout *layout, uint32_t type)
{
	vector_for_each(segment, &layout->segments)
		if (segment->type == type)
			return segment;
	return NULL;
}

const struct elf_segment *elf_layout__segment_at(const struct elf_layout *layout, uint64_t address)
{
	vector_for_each(segment, &layout->segments)
		if (segment->type == PT_LOAD && address - segment->address < segment->size)
			return segment;
	return NULL;
}

bool elf_layout__offset_of(const struct elf_layout *layout, uint64_t address, size_t size,
			   uint64_t *offset)
{
	const struct elf_segment *segment = elf_layout__segment_at(layout, address);

	if (!segment || size > segment->size - (address - segment->address))
		return false;
	*offset = segment->offset + (address - segment->address);
	return true;
}
