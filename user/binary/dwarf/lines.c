#include "binary/dwarf/lines.h"

#include <dwarf.h>

#include "binary/dwarf/forms.h"

enum {
	MOST_PATHS = 1 << 20
};

struct path_entry {
	struct value name;
	uint64_t directory;
	const char *path; /* Once it has been asked for. */
};

typedef VECTOR(struct path_entry) path_entries;

struct line_table {
	const struct unit *unit;
	uint64_t offset;
	struct encoding encoding;
	path_entries directories, files;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	uint8_t operand_counts[UINT8_MAX]; /* Of opcodes from 1. */
};

struct row {
	uint64_t address;
	uint32_t file, line;
};

struct line_machine {
	const struct line_table *table;
	struct address_set wanted;
	struct source_position *positions;
	struct row row, previous;
	bool in_sequence, discarded;
	size_t next; /* The first wanted address from the previous row's on. */
};

static void read_version_4_paths(struct line_table *table, struct cursor *in, path_entries *entries)
{
	/* Entry 0 is implied: the unit's own directory, or no file. */
	vector_push(entries, (struct path_entry){ 0 });
	while (entries->count < MOST_PATHS) {
		struct path_entry entry = { .name = { table->offset + in->position,
						      DW_FORM_string } };

		if (!*cursor__string(in))
			return;
		if (entries == &table->files) {
			entry.directory = cursor__uleb(in);
			cursor__uleb(in); /* Its time and size. */
			cursor__uleb(in);
		}
		vector_push(entries, entry);
	}
	in->failed = true;
}

static void read_version_5_paths(struct line_table *table, struct cursor *in, path_entries *entries)
{
	const uint8_t field_count = cursor__u8(in);
	const struct cursor first_field = *in;

	for (unsigned i = 0; i < 2U * field_count; i++)
		cursor__uleb(in);
	const uint64_t count = cursor__uleb(in);

	in->failed |= count > MOST_PATHS;
	while (entries->count < count && !in->failed) {
		struct cursor fields = first_field;
		struct path_entry entry = { 0 };

		for (unsigned i = 0; i < field_count; i++) {
			const uint64_t content = cursor__uleb(&fields);
			const struct value value = read_value(
				table->encoding, cursor__uleb(&fields), in, table->offset);

			if (content == DW_LNCT_path)
				entry.name = value;
			else if (content == DW_LNCT_directory_index)
				entry.directory = value.number;
		}
		in->failed |= deadline__passed(table->unit->file->deadline);
		vector_push(entries, entry);
	}
}

/* Leaves the cursor at the program, or failed. */
static void read_header(struct line_table *table, struct cursor *in)
{
	struct encoding *encoding = &table->encoding;

	read_initial_length(in, &encoding->offset_size);
	const uint16_t version = cursor__u16(in);

	encoding->version = version;
	if (version >= 5)
		cursor__take(in, 2); /* The sizes of an address and a segment selector. */
	const uint64_t length = cursor__number(in, encoding->offset_size);
	const uint64_t program = in->position + length;

	table->instruction_size = cursor__u8(in);
	cursor__take(in, version >= 4 ? 2 : 1); /* Operations per instruction; is_stmt. */
	table->line_base = (int8_t)cursor__u8(in);
	table->line_range = cursor__u8(in);
	table->opcode_base = cursor__u8(in);
	for (unsigned opcode = 1; opcode < table->opcode_base; opcode++)
		table->operand_counts[opcode - 1] = cursor__u8(in);
	in->failed |= version < 2 || version > 5 || !table->line_range || !table->opcode_base;
	void (*read_paths)(struct line_table *, struct cursor *, path_entries *) =
		version >= 5 ? read_version_5_paths : read_version_4_paths;

	read_paths(table, in, &table->directories);
	read_paths(table, in, &table->files);
	cursor__seek(in, program);
}

/* A row holds from its address up to the next row's. */
static void add_row(struct line_machine *machine)
{
	const struct address_set wanted = machine->wanted;
	const struct row row = machine->row, previous = machine->previous;

	if (!machine->in_sequence)
		machine->discarded =
			is_discarded(row.address, machine->table->encoding.address_size);
	if (!machine->in_sequence || row.address < previous.address)
		machine->next = address_set__search(wanted, row.address);
	for (; machine->next < wanted.count && wanted.addresses[machine->next] < row.address;
	     machine->next++) {
		struct source_position *position = &machine->positions[machine->next];

		if (!machine->discarded && !position->known)
			*position = (struct source_position){ previous.file, previous.line, true };
	}
	machine->previous = row;
	machine->in_sequence = true;
}

static void begin_sequence(struct line_machine *machine)
{
	machine->row = (struct row){ .file = 1, .line = 1 };
	machine->in_sequence = false;
}

static void run_extended(struct line_machine *machine, struct cursor *in)
{
	struct cursor operation = cursor__slice(in, cursor__uleb(in));
	const uint8_t opcode = cursor__u8(&operation);

	if (opcode == DW_LNE_set_address) {
		machine->row.address = cursor__number(&operation, MIN(cursor__left(&operation), 8));
	} else if (opcode == DW_LNE_end_sequence) {
		add_row(machine);
		begin_sequence(machine);
	}
}

static void run_opcode(struct line_machine *machine, struct cursor *in)
{
	const struct line_table *table = machine->table;
	const uint8_t opcode = cursor__u8(in);
	const uint64_t step = table->instruction_size;
	struct row *row = &machine->row;

	if (opcode >= table->opcode_base) {
		const int special = opcode - table->opcode_base;

		row->address += step * (special / table->line_range);
		row->line += table->line_base + special % table->line_range;
		add_row(machine);
		return;
	}
	switch (opcode) {
	case 0:
		run_extended(machine, in);
		break;
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->address += step * cursor__uleb(in);
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor__sleb(in);
		break;
	case DW_LNS_set_file:
		row->file = cursor__uleb(in);
		break;
	case DW_LNS_const_add_pc:
		row->address += step * ((UINT8_MAX - table->opcode_base) / table->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += cursor__u16(in);
		break;
	default:
		for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
			cursor__uleb(in);
	}
}

struct line_table *line_table__run(const struct unit *unit, struct address_set wanted,
				   struct source_position *positions)
{
	struct section_reader *section = unit->file->sections[DEBUG_LINE];
	const struct value start = unit->root.values[AT_STMT_LIST];
	struct line_table *table = NEW(struct line_table);
	struct line_machine machine = { .table = table, .wanted = wanted, .positions = positions };
	uint64_t end;

	*table = (struct line_table){ .unit = unit,
				      .offset = start.number,
				      .encoding = unit->encoding };
	if (!start.form || !contribution_end(section, table->offset, &end))
		return table;
	struct stream stream = stream__over(section, table->offset, end);

	read_header(table, &stream.in);
	begin_sequence(&machine);
	while (stream__has_more(&stream) && !deadline__passed(unit->file->deadline))
		run_opcode(&machine, &stream.in);
	return table;
}

void line_table__free(struct line_table *table)
{
	vector_free(&table->directories);
	vector_free(&table->files);
	free(table);
}

/* An absolute part replaces what comes before it. */
static void add_path_part(struct buffer *path, const char *part)
{
	if (!part || !*part)
		return;
	if (*part == '/')
		path->size = 0;
	if (path->size && path->bytes[path->size - 1] != '/')
		buffer__add_string(path, "/");
	buffer__add_string(path, part);
}

static const char *name_of(const struct line_table *table, const struct path_entry *entry)
{
	if (entry->name.form != DW_FORM_string)
		return unit__string(table->unit, entry->name);
	return section_reader__string(table->unit->file->sections[DEBUG_LINE], entry->name.number);
}

const char *line_table__path(struct line_table *table, uint64_t file, struct string_pool *strings)
{
	struct path_entry *entry = file < table->files.count ? &table->files.items[file] : NULL;
	AUTO(buffer__free) struct buffer path = { 0 };

	if (!entry || entry->path)
		return entry ? entry->path : "";
	/* In DWARF 5, directory 0 is the unit's own, which may well be relative. */
	if (table->encoding.version < 5 || entry->directory)
		add_path_part(&path,
			      unit__string(table->unit, table->unit->root.values[AT_COMP_DIR]));
	if (entry->directory < table->directories.count)
		add_path_part(&path, name_of(table, &table->directories.items[entry->directory]));
	const char *name = name_of(table, entry);

	add_path_part(&path, name);
	entry->path = name ? string_pool__keep(strings, buffer__string(&path)) : "";
	return entry->path;
}
