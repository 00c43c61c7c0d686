#include "binary/dwarf/outline.h"

#include <dwarf.h>

#include "base/search.h"
#include "binary/dwarf/entry_walk.h"

enum {
	MOST_NODES = 1 << 20
};

static void read_nodes(struct outline *outline, const struct unit *unit)
{
	struct entry_walk walk;
	struct entry entry;

	entry_walk__begin(&walk, unit);
	while (outline->nodes.count < MOST_NODES && entry_walk__next(&walk, &entry)) {
		const struct value *values = entry.values;

		if (!tag_is_scope(entry.tag))
			continue;
		vector_push(&outline->nodes,
			    (struct outline_node){ .offset = entry.offset,
						   .parent = *entry_walk__label(&walk),
						   .tag = entry.tag,
						   .line = values[AT_DECL_LINE].number,
						   .column = values[AT_DECL_COLUMN].number,
						   .has_name = values[AT_NAME].form });
		*entry_walk__label(&walk) = outline->nodes.count - 1;
	}
}

const struct outline *outline__of(const struct unit *unit)
{
	struct dwarf_file *file = unit->file;
	struct outline *outline = table__get_pointer(&file->outlines, unit->offset, 0);

	if (outline)
		return outline;
	outline = NEW(struct outline);
	table__put_pointer(&file->outlines, unit->offset, 0, outline);
	vector_resize(&outline->nodes, 1);
	read_nodes(outline, unit);
	file->outline_bytes += outline->nodes.capacity * sizeof(struct outline_node);
	return outline;
}

void dwarf_file__trim_outlines(struct dwarf_file *file, size_t most_bytes)
{
	if (!file || file->outline_bytes <= most_bytes)
		return;
	table_for_each(entry, &file->outlines) {
		struct outline *outline = table_entry__pointer(entry);

		vector_free(&outline->nodes);
		free(outline);
	}
	table__free(&file->outlines);
	file->outline_bytes = 0;
}

uint32_t outline__find(const struct outline *outline, uint64_t offset)
{
	const struct outline_node *nodes = outline->nodes.items;
	const size_t index = FIRST_INDEX_WHERE(i, outline->nodes.count, nodes[i].offset >= offset);

	return index < outline->nodes.count && nodes[index].offset == offset ? index : 0;
}

uint32_t outline__next_child(const struct outline *outline, uint32_t parent, uint32_t index)
{
	const struct outline_node *nodes = outline->nodes.items;

	while (++index < outline->nodes.count && nodes[index].parent >= parent)
		if (nodes[index].parent == parent)
			return index;
	return 0;
}
