#include "binary/dwarf/dwarf.h"

#include <errno.h>

#include "base/clock.h"
#include "binary/dwarf/lines.h"
#include "binary/dwarf/scopes.h"
#include "binary/dwarf/split.h"
#include "binary/dwarf/unit_index.h"

/* Real DWARF is read at hundreds of megabytes a second. */
#define SHORTEST_DEADLINE (10 * SECOND)
#define LONGEST_DEADLINE (60 * SECOND)
#define SLOWEST_BYTES_PER_SECOND (20 * MIB)
/* Units that others refer to are kept from one unit to the next, up to this. */
#define MOST_KEPT (2 * MIB)

struct dwarf {
	struct dwarf_file *file, *supplement;
	struct unit_index index;
	struct deadline deadline;
};

struct placed_address {
	uint64_t unit, address;
};

struct dwarf *dwarf__new(struct binary *binary, struct binary *supplement)
{
	struct dwarf *dwarf = NEW(struct dwarf);

	dwarf->file = dwarf_file__new(binary, false, &dwarf->deadline);
	if (supplement)
		dwarf->supplement = dwarf_file__new(supplement, false, &dwarf->deadline);
	dwarf->file->supplement = dwarf->supplement;
	return dwarf;
}

void dwarf__free(struct dwarf *dwarf)
{
	if (!dwarf)
		return;
	unit_index__free(&dwarf->index);
	dwarf_file__free(dwarf->file);
	dwarf_file__free(dwarf->supplement);
	free(dwarf);
}

size_t dwarf__footprint(const struct dwarf *dwarf)
{
	if (!dwarf)
		return 0;
	return dwarf_file__footprint(dwarf->file) + dwarf_file__footprint(dwarf->supplement) +
	       dwarf->index.ranges.capacity * sizeof(struct unit_range);
}

/* Each inlined function's call site is its caller's position. 0 if there are too many. */
static size_t build_frames(struct scopes *scopes, uint32_t index, struct line_table *lines,
			   struct source_position position, struct string_pool *strings,
			   struct source_frame *frames)
{
	for (size_t count = 0; count < MOST_INLINED_FRAMES;) {
		const struct scope *scope = &scopes->all.items[index];

		scopes__name(scopes, index, strings);
		frames[count++] = (struct source_frame){
			.symbol = scope->symbol,
			.overrides_symbol = scope->overrides_symbol,
			.file = position.known ? line_table__path(lines, position.file, strings)
					       : "",
			.line = position.line
		};
		if (!scope->caller)
			return count;
		position = (struct source_position){ scope->call_file, scope->call_line, true };
		index = scope->caller;
	}
	return 0;
}

static void look_in_unit(const struct unit *unit, struct address_set wanted,
			 struct split_files *split_files, const struct dwarf_lookup *lookup)
{
	const struct unit *split =
		unit->root.values[AT_DWO_NAME].form ? split_files__unit(split_files, unit) : NULL;
	AUTO_FREE struct source_position *positions = memory_new(wanted.count, sizeof(*positions));
	struct line_table *lines = line_table__run(unit, wanted, positions);
	struct scopes scopes;

	scopes__find(&scopes, split ?: unit, wanted);
	for (size_t i = 0; i < wanted.count && !deadline__passed(unit->file->deadline); i++) {
		struct source_frame frames[MOST_INLINED_FRAMES];

		if (!scopes.innermost[i] && !positions[i].known)
			continue;
		const size_t count = build_frames(&scopes, scopes.innermost[i], lines, positions[i],
						  lookup->strings, frames);

		if (count && !lookup->found(lookup->closure, wanted.addresses[i], frames, count))
			unit->file->deadline->passed = true;
	}
	scopes__free(&scopes);
	line_table__free(lines);
}

static int compare_places(const void *left, const void *right)
{
	const struct placed_address *a = left, *b = right;

	return COMPARE(a->unit, b->unit) ?: COMPARE(a->address, b->address);
}

/* The addresses by unit, in the file's order, so that a compressed section is inflated once. */
static struct placed_address *place(struct dwarf *dwarf, struct address_set wanted)
{
	struct placed_address *places = memory_new(wanted.count, sizeof(*places));
	AUTO_FREE uint64_t *units = memory_new(wanted.count, sizeof(*units));

	unit_index__find(&dwarf->index, dwarf->file, wanted, units);
	for (size_t i = 0; i < wanted.count; i++)
		places[i] = (struct placed_address){ units[i], wanted.addresses[i] };
	qsort(places, wanted.count, sizeof(*places), compare_places);
	return places;
}

static void trim_if_large(struct dwarf_file *file)
{
	if (file && file->parsed_bytes > MOST_KEPT)
		dwarf_file__trim(file);
}

static void release_memory(struct dwarf_file *file)
{
	dwarf_file__trim(file);
	for (size_t i = 0; file && i < DEBUG_SECTION_COUNT; i++)
		section_reader__trim(file->sections[i]);
}

int dwarf__lookup(struct dwarf *dwarf, const struct dwarf_lookup *lookup)
{
	const uint64_t seconds = binary__size(dwarf->file->binary) / SLOWEST_BYTES_PER_SECOND;

	deadline__set(&dwarf->deadline,
		      MIN(SHORTEST_DEADLINE + seconds * SECOND, LONGEST_DEADLINE));
	AUTO_FREE struct placed_address *places =
		place(dwarf, (struct address_set){ lookup->addresses, lookup->count });
	AUTO_FREE uint64_t *addresses = memory_new(lookup->count, sizeof(*addresses));
	struct split_files split_files = { .search = lookup->search };

	for (size_t next = 0; next < lookup->count && places[next].unit != NO_UNIT &&
			      !deadline__passed(&dwarf->deadline);) {
		const uint64_t offset = places[next].unit;
		const struct unit *unit = unit__at(dwarf->file, offset);
		struct address_set wanted = { .addresses = addresses };

		while (next < lookup->count && places[next].unit == offset)
			addresses[wanted.count++] = places[next++].address;
		if (unit)
			look_in_unit(unit, wanted, &split_files, lookup);
		trim_if_large(dwarf->file);
		trim_if_large(dwarf->supplement);
	}
	split_files__close(&split_files);
	release_memory(dwarf->file);
	release_memory(dwarf->supplement);
	return dwarf->deadline.passed ? -ECANCELED : 0;
}
