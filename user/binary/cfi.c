#include "binary/cfi.h"

#include <dwarf.h>
#include <errno.h>
#include <pthread.h>

#include "base/search.h"
#include "binary/allowance.h"
#include "binary/block_cache.h"
#include "binary/cfi_entry.h"
#include "binary/debug_search.h"

#define MAX_SECTION_SIZE (64 * MIB)
#define MAX_ENTRY_SIZE (64 * KIB)

enum {
	MAX_TABLE_ROWS = 1 << 24,
	ROWS_PER_PAGE = 512,
	USUAL_ENTRY_SIZE = 128,
	CACHED_CIES = 4,
};

/* Both are relative to the start of .eh_frame_hdr. */
struct table_row {
	int32_t function, fde;
};

/* The linker's sorted table, read a page at a time. */
struct search_table {
	uint64_t base, rows_address;
	size_t row_count;
	VECTOR(struct table_row *) pages;
};

struct fetched_entry {
	uint64_t address;
	bool is_valid;
	struct buffer bytes;
	struct cfi_entry entry;
};

struct index_row {
	uint64_t function;
	uint32_t fde; /* An offset in the section. */
};

/* A section that comes with no table, held whole. */
struct indexed_section {
	bool is_loaded, is_debug_frame;
	uint64_t address;
	struct buffer bytes; /* Its size is taken from the allowance. */
	VECTOR(struct index_row) rows;
};

struct cfi {
	struct binary *binary;
	bool has_read_header;
	struct search_table table;
	struct fetched_entry fde, cies[CACHED_CIES];
	unsigned next_cie;
	struct indexed_section eh_frame, debug_frame, separate_frame;
};

struct cfi *cfi__new(struct binary *binary)
{
	struct cfi *cfi = NEW(struct cfi);

	cfi->binary = binary;
	cfi->debug_frame.is_debug_frame = true;
	cfi->separate_frame.is_debug_frame = true;
	return cfi;
}

static void indexed_section__free(struct indexed_section *section)
{
	allowance_give_back(section->bytes.size);
	buffer__free(&section->bytes);
	vector_free(&section->rows);
}

void cfi__free(struct cfi *cfi)
{
	if (!cfi)
		return;
	vector_for_each(page, &cfi->table.pages)
		free(*page);
	vector_free(&cfi->table.pages);
	buffer__free(&cfi->fde.bytes);
	for (size_t i = 0; i < CACHED_CIES; i++)
		buffer__free(&cfi->cies[i].bytes);
	indexed_section__free(&cfi->eh_frame);
	indexed_section__free(&cfi->debug_frame);
	indexed_section__free(&cfi->separate_frame);
	free(cfi);
}

/* A malformed file has no entry. Other failures may pass, so nothing is concluded from them. */
static int absent_if_malformed(int error)
{
	return error == -ENODATA || error == -EBADMSG || error == -EFBIG ? -ENOENT : error;
}

/* Up to `size` bytes, or as many as their segment has. */
static int fetch(struct cfi *cfi, uint64_t address, size_t size, struct buffer *storage,
		 struct cfi_bytes *bytes)
{
	const struct elf_segment *segment =
		elf_layout__segment_at(binary__layout(cfi->binary), address);

	if (!segment)
		return -ENOENT;
	size = MIN(size, segment->size - (address - segment->address));
	uint8_t *room = buffer__room(storage, size);

	*bytes = (struct cfi_bytes){ .in = cursor__over(room, size), .address = address };
	return absent_if_malformed(block_cache__read_at_address(cfi->binary, address, room, size));
}

static int fetch_entry(struct cfi *cfi, uint64_t address, struct fetched_entry *fetched)
{
	struct cfi_bytes bytes;

	fetched->is_valid = false;
	int error = fetch(cfi, address, USUAL_ENTRY_SIZE, &fetched->bytes, &bytes);
	const uint64_t size = error ? 0 : cfi_bytes__entry_size(&bytes);

	if (size > USUAL_ENTRY_SIZE && size <= MAX_ENTRY_SIZE)
		error = fetch(cfi, address, size, &fetched->bytes, &bytes);
	if (error)
		return error;
	fetched->address = address;
	fetched->is_valid = cfi_bytes__next_entry(&bytes, &fetched->entry);
	return fetched->is_valid ? 0 : -ENOENT;
}

static int fetch_cie(struct cfi *cfi, uint64_t address, const struct fetched_entry **cie)
{
	for (*cie = cfi->cies; *cie < cfi->cies + CACHED_CIES; ++*cie)
		if ((*cie)->is_valid && (*cie)->address == address)
			return 0;
	struct fetched_entry *oldest = &cfi->cies[cfi->next_cie++ % CACHED_CIES];

	*cie = oldest;
	return fetch_entry(cfi, address, oldest);
}

static int read_header(struct cfi *cfi)
{
	const struct elf_segment *segment =
		elf_layout__segment(binary__layout(cfi->binary), PT_GNU_EH_FRAME);
	AUTO(buffer__free) struct buffer storage = { 0 };
	struct cfi_bytes header;
	const int error =
		segment ? fetch(cfi, segment->address, USUAL_ENTRY_SIZE, &storage, &header)
			: -ENOENT;

	if (error)
		return error;
	const uint8_t version = cursor__u8(&header.in);
	const uint8_t section_encoding = cursor__u8(&header.in);
	const uint8_t count_encoding = cursor__u8(&header.in);
	const uint8_t row_encoding = cursor__u8(&header.in);

	cfi_bytes__pointer(&header, section_encoding);
	const uint64_t count = cfi_bytes__pointer(&header, count_encoding);

	if (header.in.failed || version != 1 || count > MAX_TABLE_ROWS ||
	    row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return -ENOENT;
	cfi->table.base = segment->address;
	cfi->table.rows_address = segment->address + header.in.position;
	cfi->table.row_count = count;
	vector_resize(&cfi->table.pages, howmany(count, ROWS_PER_PAGE));
	return 0;
}

static int read_row(struct cfi *cfi, size_t index, struct table_row *row)
{
	const struct search_table *table = &cfi->table;
	struct table_row **page = &table->pages.items[index / ROWS_PER_PAGE];

	if (!*page) {
		const size_t first = index - index % ROWS_PER_PAGE;
		const size_t count = MIN(ROWS_PER_PAGE, table->row_count - first);
		AUTO_FREE struct table_row *rows = memory_resize(NULL, count, sizeof(*rows));
		const int error = binary__read_at_address(
			cfi->binary, table->rows_address + first * sizeof(*rows), rows,
			count * sizeof(*rows));

		if (error)
			return absent_if_malformed(error);
		*page = TAKE(rows);
	}
	*row = (*page)[index % ROWS_PER_PAGE];
	return 0;
}

static bool covers(const struct cfi_function *function, uint64_t address)
{
	return function->start <= address && address < function->end;
}

static int find_in_table(struct cfi *cfi, uint64_t address, struct cfi_function *function)
{
	const struct fetched_entry *cie;
	size_t low = 0, high = cfi->table.row_count;
	uint64_t fde = 0;

	while (low < high) {
		const size_t middle = (low + high) / 2;
		struct table_row row = { 0 };
		const int error = read_row(cfi, middle, &row);

		if (error)
			return error;
		if (cfi->table.base + row.function <= address) {
			fde = cfi->table.base + row.fde;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	if (!low)
		return -ENOENT;
	int error =
		cfi->fde.is_valid && cfi->fde.address == fde ? 0 : fetch_entry(cfi, fde, &cfi->fde);

	if (!error)
		error = fetch_cie(cfi, cfi->fde.entry.cie_address, &cie);
	if (error)
		return error;
	return cfi_function__parse(function, cie->entry, cfi->fde.entry) &&
			       covers(function, address)
		       ? 0
		       : -ENOENT;
}

static struct cfi_bytes section_from(const struct indexed_section *section, uint64_t offset)
{
	struct cfi_bytes bytes = { cursor__over(section->bytes.bytes, section->bytes.size),
				   section->address, section->is_debug_frame };

	cursor__seek(&bytes.in, offset);
	return bytes;
}

static bool parse_function_at(const struct indexed_section *section, uint64_t offset,
			      struct cfi_function *function)
{
	struct cfi_bytes bytes = section_from(section, offset);
	struct cfi_entry fde, cie;

	if (!cfi_bytes__next_entry(&bytes, &fde) || fde.body.in.size > MAX_ENTRY_SIZE)
		return false;
	bytes = section_from(section, fde.cie_address - section->address);
	return cfi_bytes__next_entry(&bytes, &cie) && cie.body.in.size <= MAX_ENTRY_SIZE &&
	       cfi_function__parse(function, cie, fde);
}

static int compare_rows(const void *left, const void *right)
{
	return COMPARE(((const struct index_row *)left)->function,
		       ((const struct index_row *)right)->function);
}

static int read_whole(struct binary *binary, const struct elf_section *header, struct buffer *bytes)
{
	struct section_storage storage;
	int error = binary__section_storage(binary, header, &storage);

	if (error || storage.size > MAX_SECTION_SIZE)
		return error ?: -EFBIG;
	if (!allowance_take(storage.size))
		return -ENOMEM;
	error = binary__read_section(binary, header, MAX_SECTION_SIZE, bytes);
	/* The size differs only if the file was rewritten meanwhile. */
	if (!error && bytes->size == storage.size)
		return 0;
	buffer__free(bytes);
	allowance_give_back(storage.size);
	return error ?: -ESTALE;
}

static int load_section(struct binary *binary, struct indexed_section *section)
{
	const struct elf_layout *layout = binary__layout(binary);
	const struct elf_section *header = section->is_debug_frame
						   ? elf_layout__debug_section(layout, "frame")
						   : elf_layout__section(layout, ".eh_frame");
	const int error = absent_if_malformed(read_whole(binary, header, &section->bytes));

	section->is_loaded = !error || error == -ENOENT;
	if (error || !header)
		return error;
	section->address = section->is_debug_frame ? 0 : header->address;
	for (struct cfi_bytes bytes = section_from(section, 0); cursor__left(&bytes.in);) {
		const size_t offset = bytes.in.position;
		struct cfi_function function;
		struct cfi_entry entry;

		/* The linker leaves the entries of discarded functions at address 0. */
		if (cfi_bytes__next_entry(&bytes, &entry) &&
		    parse_function_at(section, offset, &function) && function.start)
			vector_push(&section->rows, (struct index_row){ function.start, offset });
	}
	vector_sort(&section->rows, compare_rows);
	return 0;
}

static int find_in_section(struct cfi *cfi, struct indexed_section *section, uint64_t address,
			   struct cfi_function *function)
{
	const int error = section->is_loaded ? 0 : load_section(cfi->binary, section);

	if (error)
		return error;
	const struct index_row *rows = section->rows.items;
	const size_t next = FIRST_INDEX_WHERE(i, section->rows.count, rows[i].function > address);

	if (!next || !parse_function_at(section, rows[next - 1].fde, function))
		return -ENOENT;
	return covers(function, address) ? 0 : -ENOENT;
}

int cfi__find(struct cfi *cfi, uint64_t address, struct cfi_function *function)
{
	if (!binary__layout(cfi->binary)->is_64_bit)
		return -ENOENT;
	int error = cfi->has_read_header ? 0 : read_header(cfi);

	if (error && error != -ENOENT)
		return error;
	cfi->has_read_header = true;
	error = cfi->table.row_count ? find_in_table(cfi, address, function)
				     : find_in_section(cfi, &cfi->eh_frame, address, function);
	return error == -ENOENT ? find_in_section(cfi, &cfi->debug_frame, address, function)
				: error;
}

/* Stripping moves .debug_frame out. Whatever keeps it from being read only leaves it absent. */
static void load_separate_frame(struct cfi *cfi, const struct debug_search *search)
{
	/* The searches of all walks share their list of folders. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct binary *binary = cfi->binary;

	pthread_mutex_lock(&lock);
	struct debug_file file = debug_search__file(search, binary__build_id(binary), binary);

	pthread_mutex_unlock(&lock);
	if (file.binary)
		load_section(file.binary, &cfi->separate_frame);
	cfi->separate_frame.is_loaded = true;
	debug_file__close(&file);
}

int cfi__find_anywhere(struct cfi *cfi, uint64_t address, struct cfi_function *function)
{
	const int error = cfi__find(cfi, address, function);
	const struct debug_search *search = binary__debug_search(cfi->binary);

	if (error != -ENOENT || !binary__layout(cfi->binary)->is_64_bit ||
	    cfi->debug_frame.rows.count)
		return error;
	if (!cfi->separate_frame.is_loaded && search)
		load_separate_frame(cfi, search);
	return cfi->separate_frame.is_loaded
		       ? find_in_section(cfi, &cfi->separate_frame, address, function)
		       : error;
}
