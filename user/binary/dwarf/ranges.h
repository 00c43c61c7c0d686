/* The addresses that an entry covers, and the wanted addresses among them. */
#pragma once

#include "binary/dwarf/unit.h"

struct range {
	uint64_t start, end;
};

/* Linkers leave the ranges of discarded code at 0 or 1, or at the very top. */
static inline bool is_discarded(uint64_t address, uint8_t address_size)
{
	return address <= 1 || address >= (address_size == 4 ? UINT32_MAX : UINT64_MAX) - 1;
}

struct range_list {
	const struct unit *unit;
	struct section_reader *section; /* NULL if there is only `single`. */
	uint64_t offset, base;
	bool base_is_discarded;
	struct range single;
};

struct range_list range_list__of(const struct unit *unit, const struct entry *entry);
/* False at the end. Empty ranges and discarded code are passed over. */
bool range_list__next(struct range_list *list, struct range *range);

/* Ascending addresses. */
struct address_set {
	const uint64_t *addresses;
	size_t count;
};

/* The index of the first address that is at least `address`. */
size_t address_set__search(struct address_set set, uint64_t address);

#define for_each_address_in(index, set, range)                       \
	for (size_t index = address_set__search(set, (range).start); \
	     (index) < (set).count && (set).addresses[index] < (range).end; (index)++)
