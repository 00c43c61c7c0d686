/* DWARF's files, units and entries, for the other files of this folder. */
#pragma once

#include "base/table.h"
#include "binary/dwarf/deadline.h"
#include "binary/section_reader.h"

enum dwarf_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_RNGLISTS,
	DEBUG_RANGES,
	DEBUG_ADDR,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_ARANGES,
	DEBUG_CU_INDEX,
	DEBUG_SECTION_COUNT,
};

struct dwarf_file {
	struct binary *binary;
	struct section_reader *sections[DEBUG_SECTION_COUNT];
	struct dwarf_file *supplement; /* Not owned; may be NULL. */
	struct deadline *deadline;
	VECTOR(uint64_t) unit_starts; /* Those found so far, then where the next would be. */
	struct table units;	      /* By offset. */
	struct table abbreviations;   /* By offset. */
	size_t parsed_bytes;	      /* The memory in those two. */
	struct table outlines;	      /* By their units' offsets. */
	size_t outline_bytes;
};

/* With `split`, it reads the ".dwo" sections. Takes a reference. */
struct dwarf_file *dwarf_file__new(struct binary *binary, bool split, struct deadline *deadline);
/* These three accept NULL. */
void dwarf_file__free(struct dwarf_file *file);
size_t dwarf_file__footprint(const struct dwarf_file *file);
/* Frees its units. */
void dwarf_file__trim(struct dwarf_file *file);
/* Where the unit of that index begins; false past the last. */
bool dwarf_file__unit_start(struct dwarf_file *file, size_t index, uint64_t *offset);

/* An attribute as it is stored. The form is 0 if the entry does not have it. */
struct value {
	uint64_t number; /* For DW_FORM_string, its offset in the section. */
	uint16_t form;
};

enum attribute {
	AT_IGNORED,
	AT_NAME,
	AT_LINKAGE_NAME,
	AT_ORIGIN, /* The abstract origin or the specification. */
	AT_LOW_PC,
	AT_HIGH_PC,
	AT_RANGES,
	AT_CALL_FILE,
	AT_CALL_LINE,
	AT_DECL_LINE,
	AT_DECL_COLUMN,
	AT_EXTERNAL,
	AT_ARTIFICIAL,
	AT_LANGUAGE,
	AT_STMT_LIST,
	AT_COMP_DIR,
	AT_DWO_NAME,
	AT_DWO_ID,
	AT_ADDR_BASE,
	AT_STR_OFFSETS_BASE,
	AT_RNGLISTS_BASE,
	AT_GNU_RANGES_BASE,
	AT_COUNT,
};

struct entry {
	uint64_t offset;
	uint32_t tag; /* 0 ends a list of children. */
	bool has_children;
	struct value values[AT_COUNT]; /* Set only for units, scopes and inlined copies. */
};

/* Whether it is that of a function, or of a namespace, module or type that may declare some. */
bool tag_is_scope(uint32_t tag);

struct encoding {
	uint8_t version, offset_size, address_size;
};

struct unit {
	struct dwarf_file *file;
	const struct unit *skeleton; /* For a split unit; otherwise itself. */
	uint64_t offset, first_entry, end;
	struct encoding encoding;
	const struct abbreviations *abbreviations;
	struct entry root;
	uint64_t id; /* What a skeleton and its split unit share. */
	uint64_t str_offsets_base, rnglists_base;
};

/* Where a split unit's parts begin in a package; all 0 in a file of its own. */
struct unit_parts {
	uint64_t abbrev, str_offsets, rnglists;
};

/* A compilation unit, which lives until the file is trimmed; NULL if it is malformed. */
const struct unit *unit__at(struct dwarf_file *file, uint64_t offset);
/* The same for a split one; NULL unless it is the skeleton's. */
const struct unit *unit__split_at(struct dwarf_file *file, uint64_t offset,
				  const struct unit *skeleton, struct unit_parts parts);

/* Reads the entry at the cursor, whose first byte is at `base` in the section. */
bool unit__read_entry(const struct unit *unit, struct cursor *in, uint64_t base,
		      struct entry *entry);
/* False unless the entry there is one of those that have values. */
bool unit__entry_at(const struct unit *unit, uint64_t offset, struct entry *entry);
/* Reads the entry that `reference` names, and gives its unit, or NULL. */
const struct unit *unit__follow(const struct unit *unit, struct value reference,
				struct entry *entry);
/* Valid until the next read of the unit's files; NULL if there is none. */
const char *unit__string(const struct unit *unit, struct value value);
bool unit__address(const struct unit *unit, struct value value, uint64_t *address);
