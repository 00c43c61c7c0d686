#include "binary/dwarf/abbreviations.h"

#include <dwarf.h>

#include "binary/dwarf/forms.h"

enum {
	/* Compilers write some 50 bytes at most, and a few thousand abbreviations. */
	LONGEST_ABBREVIATION = 256,
	MOST_ABBREVIATIONS = 1 << 16,
};

static enum attribute attribute_named(uint64_t name)
{
	switch (name) {
	case DW_AT_name:
		return AT_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return AT_LINKAGE_NAME;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		return AT_ORIGIN;
	case DW_AT_low_pc:
		return AT_LOW_PC;
	case DW_AT_high_pc:
		return AT_HIGH_PC;
	case DW_AT_ranges:
		return AT_RANGES;
	case DW_AT_call_file:
		return AT_CALL_FILE;
	case DW_AT_call_line:
		return AT_CALL_LINE;
	case DW_AT_decl_line:
		return AT_DECL_LINE;
	case DW_AT_decl_column:
		return AT_DECL_COLUMN;
	case DW_AT_external:
		return AT_EXTERNAL;
	case DW_AT_artificial:
		return AT_ARTIFICIAL;
	case DW_AT_language:
		return AT_LANGUAGE;
	case DW_AT_stmt_list:
		return AT_STMT_LIST;
	case DW_AT_comp_dir:
		return AT_COMP_DIR;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return AT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return AT_DWO_ID;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return AT_ADDR_BASE;
	case DW_AT_str_offsets_base:
		return AT_STR_OFFSETS_BASE;
	case DW_AT_rnglists_base:
		return AT_RNGLISTS_BASE;
	case DW_AT_GNU_ranges_base:
		return AT_GNU_RANGES_BASE;
	default:
		return AT_IGNORED;
	}
}

/* False at the table's end. */
static bool read_abbreviation(struct abbreviations *table, struct cursor *in,
			      struct encoding encoding)
{
	struct abbreviation read = { .code = cursor__uleb(in),
				     .first_attribute = table->attributes.count };

	if (!read.code)
		return false;
	read.tag = cursor__uleb(in);
	read.has_children = cursor__u8(in);
	for (;; read.attribute_count++) {
		const uint64_t name = cursor__uleb(in), form = cursor__uleb(in);
		const int size = form_size(encoding, form);

		if (in->failed || !read.tag || form > UINT16_MAX)
			return false;
		if (!name && !form)
			break;
		vector_push(&table->attributes,
			    (struct attribute_layout){ .constant = form == DW_FORM_implicit_const
									   ? cursor__sleb(in)
									   : 0,
						       .form = form,
						       .attribute = attribute_named(name) });
		if (read.size != VARIABLE_SIZE)
			read.size = size == VARIABLE_SIZE ? VARIABLE_SIZE : read.size + size;
	}
	vector_push(&table->by_code, read);
	return true;
}

static int compare_codes(const void *left, const void *right)
{
	const struct abbreviation *a = left, *b = right;

	return COMPARE(a->code, b->code);
}

const struct abbreviations *abbreviations__at(struct dwarf_file *file, uint64_t offset,
					      struct encoding encoding)
{
	const uint64_t sizes =
		encoding.version << 16 | encoding.offset_size << 8 | encoding.address_size;
	struct abbreviations *table = table__get_pointer(&file->abbreviations, offset, sizes);

	if (table)
		return table;
	table = NEW(struct abbreviations);
	table__put_pointer(&file->abbreviations, offset, sizes, table);
	while (table->by_code.count < MOST_ABBREVIATIONS && !deadline__passed(file->deadline)) {
		struct cursor in = section_reader__view(file->sections[DEBUG_ABBREV], offset,
							LONGEST_ABBREVIATION);

		if (!read_abbreviation(table, &in, encoding))
			break;
		offset += in.position;
	}
	vector_sort(&table->by_code, compare_codes);
	file->parsed_bytes += table->by_code.capacity * sizeof(struct abbreviation) +
			      table->attributes.capacity * sizeof(struct attribute_layout);
	return table;
}

void abbreviations__free(struct abbreviations *table)
{
	vector_free(&table->by_code);
	vector_free(&table->attributes);
	free(table);
}

const struct abbreviation *abbreviations__find(const struct abbreviations *table, uint64_t code)
{
	const struct abbreviation *all = table->by_code.items, key = { .code = code };

	if (code - 1 < table->by_code.count && all[code - 1].code == code)
		return &all[code - 1];
	return all ? bsearch(&key, all, table->by_code.count, sizeof(key), compare_codes) : NULL;
}
