#include "binary/dwarf/unit.h"

#include <dwarf.h>

#include "base/search.h"
#include "binary/dwarf/abbreviations.h"
#include "binary/dwarf/forms.h"

/* Enough for the entry of a unit or a function, with any strings that it holds itself. */
#define LONGEST_ENTRY (2 * KIB)
#define LONGEST_ODD_ENTRY (256 * KIB)
/* The most memory that references may fill with other units before the file is trimmed. */
#define MOST_PARSED (64 * MIB)

bool tag_is_scope(uint32_t tag)
{
	return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
	       tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool has_wanted_values(uint32_t tag)
{
	return tag_is_scope(tag) || tag == DW_TAG_inlined_subroutine ||
	       tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit ||
	       tag == DW_TAG_skeleton_unit;
}

bool unit__read_entry(const struct unit *unit, struct cursor *in, uint64_t base,
		      struct entry *entry)
{
	entry->offset = base + in->position;
	const uint64_t code = cursor__uleb(in);
	const struct abbreviation *layout =
		code ? abbreviations__find(unit->abbreviations, code) : NULL;

	entry->tag = layout ? layout->tag : 0;
	entry->has_children = layout && layout->has_children;
	if (!layout)
		return !code && !in->failed;
	const bool wanted = has_wanted_values(layout->tag);

	if (!wanted && layout->size != VARIABLE_SIZE)
		return cursor__take(in, layout->size);
	if (wanted)
		memset(entry->values, 0, sizeof(entry->values));
	for (uint32_t i = 0; i < layout->attribute_count; i++) {
		const struct attribute_layout *attribute =
			&unit->abbreviations->attributes.items[layout->first_attribute + i];
		struct value *value = &entry->values[attribute->attribute];

		*value = read_value(unit->encoding, attribute->form, in, base);
		value->number += attribute->constant;
	}
	return !in->failed;
}

bool unit__entry_at(const struct unit *unit, uint64_t offset, struct entry *entry)
{
	static const size_t sizes[] = { LONGEST_ENTRY, LONGEST_ODD_ENTRY };

	if (offset < unit->first_entry || offset >= unit->end)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sizes) && !deadline__passed(unit->file->deadline); i++) {
		struct cursor in = section_reader__view(unit->file->sections[DEBUG_INFO], offset,
							MIN(sizes[i], unit->end - offset));

		if (unit__read_entry(unit, &in, offset, entry))
			return has_wanted_values(entry->tag);
	}
	return false;
}

static bool read_header(struct unit *unit, uint64_t *abbreviations)
{
	struct section_reader *info = unit->file->sections[DEBUG_INFO];
	struct encoding *encoding = &unit->encoding;
	uint8_t type = DW_UT_compile;

	if (!contribution_end(info, unit->offset, &unit->end))
		return false;
	struct cursor in = section_reader__view(info, unit->offset, 64);

	read_initial_length(&in, &encoding->offset_size);
	const uint16_t version = cursor__u16(&in);

	encoding->version = version;
	if (version >= 5) {
		type = cursor__u8(&in);
		encoding->address_size = cursor__u8(&in);
	}
	*abbreviations = cursor__number(&in, encoding->offset_size);
	if (version < 5)
		encoding->address_size = cursor__u8(&in);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->id = cursor__u64(&in);
	else if (type != DW_UT_compile && type != DW_UT_partial)
		return false;
	unit->first_entry = unit->offset + in.position;
	return !in.failed && version >= 2 && version <= 5 &&
	       (encoding->address_size == 4 || encoding->address_size == 8);
}

static struct unit *read_unit(struct dwarf_file *file, uint64_t offset, uint64_t abbreviations_base)
{
	AUTO_FREE struct unit *unit = NEW(struct unit);
	const struct value *values = unit->root.values;
	uint64_t abbreviations;

	*unit = (struct unit){ .file = file, .skeleton = unit, .offset = offset };
	if (file->parsed_bytes > MOST_PARSED || !read_header(unit, &abbreviations))
		return NULL;
	unit->abbreviations =
		abbreviations__at(file, abbreviations_base + abbreviations, unit->encoding);
	if (!unit__entry_at(unit, unit->first_entry, &unit->root))
		return NULL;
	if (values[AT_DWO_ID].form)
		unit->id = values[AT_DWO_ID].number;
	unit->str_offsets_base = values[AT_STR_OFFSETS_BASE].number;
	unit->rnglists_base = values[AT_RNGLISTS_BASE].number;
	file->parsed_bytes += sizeof(*unit);
	table__put_pointer(&file->units, offset, 0, unit);
	return TAKE(unit);
}

static struct unit *find_or_read(struct dwarf_file *file, uint64_t offset,
				 uint64_t abbreviations_base)
{
	return table__get_pointer(&file->units, offset, 0)
		       ?: read_unit(file, offset, abbreviations_base);
}

const struct unit *unit__at(struct dwarf_file *file, uint64_t offset)
{
	return find_or_read(file, offset, 0);
}

const struct unit *unit__split_at(struct dwarf_file *file, uint64_t offset,
				  const struct unit *skeleton, struct unit_parts parts)
{
	struct unit *unit = find_or_read(file, offset, parts.abbrev);

	if (!unit || unit->id != skeleton->id)
		return NULL;
	/* A split unit's tables begin just after their headers, which DWARF 4 does not have. */
	const uint64_t length_size = unit->encoding.offset_size == 8 ? 12 : 4;

	unit->skeleton = skeleton;
	unit->str_offsets_base =
		parts.str_offsets + (unit->encoding.version >= 5 ? length_size + 4 : 0);
	unit->rnglists_base = parts.rnglists + length_size + 8;
	return unit;
}

static const struct unit *unit_around(struct dwarf_file *file, uint64_t offset)
{
	uint64_t start;

	while (*vector_last(&file->unit_starts) <= offset)
		if (!dwarf_file__unit_start(file, file->unit_starts.count - 1, &start))
			return NULL;
	const uint64_t *starts = file->unit_starts.items;
	const size_t next = FIRST_INDEX_WHERE(i, file->unit_starts.count, starts[i] > offset);

	return unit__at(file, starts[next - 1]);
}

const struct unit *unit__follow(const struct unit *unit, struct value reference,
				struct entry *entry)
{
	uint64_t offset = reference.number;

	switch (reference.form) {
	case DW_FORM_ref1:
	case DW_FORM_ref2:
	case DW_FORM_ref4:
	case DW_FORM_ref8:
	case DW_FORM_ref_udata:
		offset += unit->offset;
		break;
	case DW_FORM_ref_addr:
		unit = unit_around(unit->file, offset);
		break;
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		unit = unit->file->supplement ? unit_around(unit->file->supplement, offset) : NULL;
		break;
	default:
		return NULL;
	}
	return unit && unit__entry_at(unit, offset, entry) ? unit : NULL;
}

const char *unit__string(const struct unit *unit, struct value value)
{
	const struct dwarf_file *file = unit->file;
	const size_t size = unit->encoding.offset_size;
	uint64_t offset = value.number;

	switch (value.form) {
	case DW_FORM_string:
		return section_reader__string(file->sections[DEBUG_INFO], offset);
	case DW_FORM_line_strp:
		return section_reader__string(file->sections[DEBUG_LINE_STR], offset);
	case DW_FORM_strp:
		break;
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		file = file->supplement;
		break;
	case DW_FORM_strx:
	case DW_FORM_strx1:
	case DW_FORM_strx2:
	case DW_FORM_strx3:
	case DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		if (!section_reader__number(file->sections[DEBUG_STR_OFFSETS],
					    unit->str_offsets_base + offset * size, size, &offset))
			return NULL;
		break;
	default:
		return NULL;
	}
	return file ? section_reader__string(file->sections[DEBUG_STR], offset) : NULL;
}

bool unit__address(const struct unit *unit, struct value value, uint64_t *address)
{
	const struct unit *skeleton = unit->skeleton;
	const size_t size = unit->encoding.address_size;

	switch (value.form) {
	case DW_FORM_addr:
		*address = value.number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1:
	case DW_FORM_addrx2:
	case DW_FORM_addrx3:
	case DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return section_reader__number(skeleton->file->sections[DEBUG_ADDR],
					      skeleton->root.values[AT_ADDR_BASE].number +
						      value.number * size,
					      size, address);
	default:
		return false;
	}
}
