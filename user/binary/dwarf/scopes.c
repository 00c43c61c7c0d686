#include "binary/dwarf/scopes.h"

#include <dwarf.h>

#include "binary/dwarf/entry_walk.h"
#include "binary/dwarf/function_names.h"

enum {
	MOST_SCOPES = 1 << 20
};

/* Makes the scope at `index` the innermost of the addresses that the entry covers. */
static bool claim_addresses(struct scopes *scopes, const struct entry *entry, uint32_t index,
			    struct address_set wanted)
{
	const struct scope *all = scopes->all.items;
	/* Of functions that the linker folded into one, the first keeps the address. */
	const uint32_t owner = all[index].caller ? all[index].function : 0;
	struct range_list ranges = range_list__of(scopes->unit, entry);
	struct range range;
	bool claimed = false;

	while (range_list__next(&ranges, &range)) {
		for_each_address_in(i, wanted, range) {
			if (all[scopes->innermost[i]].function != owner)
				continue;
			scopes->innermost[i] = index;
			claimed = true;
		}
	}
	return claimed;
}

/* The scope for the entry's children, which is 0 where they cannot matter. */
static uint32_t enter(struct scopes *scopes, const struct entry *entry, uint32_t outer,
		      struct address_set wanted)
{
	const bool inlined = entry->tag == DW_TAG_inlined_subroutine;
	const struct value *values = entry->values;
	const uint32_t index = scopes->all.count;

	if (inlined ? !outer : entry->tag != DW_TAG_subprogram)
		return outer;
	if (!values[AT_LOW_PC].form && !values[AT_RANGES].form && !inlined)
		return 0;
	vector_push(&scopes->all,
		    (struct scope){ .caller = inlined ? outer : 0,
				    .function = inlined ? scopes->all.items[outer].function : index,
				    .call_file = values[AT_CALL_FILE].number,
				    .call_line = values[AT_CALL_LINE].number,
				    .offset = entry->offset });
	/* GCC lets inlined code reach beyond the inlined caller around it. */
	if (claim_addresses(scopes, entry, index, wanted) || (inlined && entry->has_children))
		return index;
	scopes->all.count--;
	return 0;
}

void scopes__find(struct scopes *scopes, const struct unit *unit, struct address_set wanted)
{
	struct entry_walk walk;
	struct entry entry;

	*scopes = (struct scopes){ .unit = unit,
				   .innermost = memory_new(wanted.count, sizeof(uint32_t)) };
	vector_resize(&scopes->all, 1);
	entry_walk__begin(&walk, unit);
	while (scopes->all.count < MOST_SCOPES && entry_walk__next(&walk, &entry))
		*entry_walk__label(&walk) =
			enter(scopes, &entry, *entry_walk__label(&walk), wanted);
}

void scopes__free(struct scopes *scopes)
{
	vector_free(&scopes->all);
	free(scopes->innermost);
}

void scopes__name(struct scopes *scopes, uint32_t index, struct string_pool *strings)
{
	struct scope *scope = &scopes->all.items[index];

	if (scope->symbol)
		return;
	const struct function_name name = function_name_at(scopes->unit, scope->offset);

	scope->symbol = string_pool__keep(strings, name.text);
	scope->overrides_symbol = name.overrides_symbol;
	free(name.text);
}
