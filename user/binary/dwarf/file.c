/* A file's DWARF sections, and where its units begin. */
#include <stdio.h>

#include "binary/dwarf/abbreviations.h"
#include "binary/dwarf/forms.h"
#include "binary/dwarf/outline.h"

enum {
	MOST_UNITS = 1 << 22,
};

static struct section_reader *open_section(struct binary *binary, const char *name, bool split)
{
	char full[32];

	snprintf(full, sizeof(full), "%s%s", name, split ? ".dwo" : "");
	return section_reader__new(binary, elf_layout__debug_section(binary__layout(binary), full));
}

struct dwarf_file *dwarf_file__new(struct binary *binary, bool split, struct deadline *deadline)
{
	static const char *const names[DEBUG_SECTION_COUNT] = {
		[DEBUG_INFO] = "info",	       [DEBUG_ABBREV] = "abbrev",
		[DEBUG_STR] = "str",	       [DEBUG_STR_OFFSETS] = "str_offsets",
		[DEBUG_RNGLISTS] = "rnglists", [DEBUG_RANGES] = "ranges",
		[DEBUG_ADDR] = "addr",	       [DEBUG_LINE] = "line",
		[DEBUG_LINE_STR] = "line_str", [DEBUG_ARANGES] = "aranges",
		[DEBUG_CU_INDEX] = "cu_index",
	};
	struct dwarf_file *file = NEW(struct dwarf_file);

	file->binary = binary__get(binary);
	file->deadline = deadline;
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		file->sections[i] = open_section(binary, names[i], split && i != DEBUG_CU_INDEX);
	vector_push(&file->unit_starts, 0);
	return file;
}

void dwarf_file__free(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_file__trim(file);
	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		section_reader__free(file->sections[i]);
	vector_free(&file->unit_starts);
	binary__put(file->binary);
	free(file);
}

size_t dwarf_file__footprint(const struct dwarf_file *file)
{
	if (!file)
		return 0;
	size_t bytes = file->parsed_bytes + file->unit_starts.capacity * sizeof(uint64_t);

	for (size_t i = 0; i < DEBUG_SECTION_COUNT; i++)
		bytes += section_reader__footprint(file->sections[i]);
	return bytes;
}

void dwarf_file__trim(struct dwarf_file *file)
{
	if (!file)
		return;
	table_for_each(entry, &file->units)
		free(table_entry__pointer(entry));
	table_for_each(entry, &file->abbreviations)
		abbreviations__free(table_entry__pointer(entry));
	dwarf_file__trim_outlines(file, 0);
	table__free(&file->units);
	table__free(&file->abbreviations);
	file->parsed_bytes = 0;
}

bool dwarf_file__unit_start(struct dwarf_file *file, size_t index, uint64_t *offset)
{
	while (file->unit_starts.count <= index + 1) {
		const uint64_t start = *vector_last(&file->unit_starts);
		uint64_t end;

		if (index >= MOST_UNITS || deadline__passed(file->deadline) ||
		    !contribution_end(file->sections[DEBUG_INFO], start, &end))
			return false;
		vector_push(&file->unit_starts, end);
	}
	*offset = file->unit_starts.items[index];
	return true;
}
