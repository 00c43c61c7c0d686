/* Files that were made to cost far more time or memory than their size. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/file.h"
#include "binary/allowance.h"
#include "binary/cfi.h"
#include "binary/dwarf/lines.h"
#include "binary/elf_tables.h"
#include "binary/file_stamp.h"
#include "binary/go_module.h"
#include "binary/go_table.h"
#include "binary/symbol_table.h"
#include "unit.h"

enum {
	BY_ZSTD = 2,
	MOST_SECTIONS = 4,
};

struct part {
	const char *name;
	Elf64_Shdr header; /* A size above that of the contents is made up by a hole. */
	struct buffer contents;
};

/* Frees the contents. Sections count from 1, and each is loaded at its offset. */
static struct binary *binary_of(struct part *parts, size_t count)
{
	struct {
		Elf64_Ehdr file;
		Elf64_Phdr segment;
		Elf64_Shdr sections[MOST_SECTIONS + 2];
		char names[256];
	} head = { .file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					  ELFDATA2LSB },
			     .e_phoff = sizeof(Elf64_Ehdr),
			     .e_shoff = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr),
			     .e_phentsize = sizeof(Elf64_Phdr),
			     .e_phnum = 1,
			     .e_shentsize = sizeof(Elf64_Shdr),
			     .e_shnum = count + 2,
			     .e_shstrndx = count + 1 } };
	const int fd = memfd_create("hostile", MFD_CLOEXEC);
	uint64_t size = sizeof(head);
	struct binary *binary = NULL;
	char *name = head.names + 1;

	for (size_t i = 0; i < count; i++) {
		struct buffer *contents = &parts[i].contents;
		Elf64_Shdr *section = &head.sections[i + 1];

		*section = parts[i].header;
		section->sh_type = section->sh_type ?: SHT_PROGBITS;
		section->sh_name = name - head.names;
		section->sh_offset = section->sh_addr = size;
		section->sh_size = MAX(section->sh_size, contents->size);
		name = stpcpy(name, parts[i].name) + 1;
		assert_int_equal(lseek(fd, (off_t)size, SEEK_SET), size);
		assert_int_equal(file_write_all(fd, contents->bytes, contents->size), 0);
		size += section->sh_size;
		buffer__free(contents);
	}
	head.segment = (Elf64_Phdr){ .p_type = PT_LOAD, .p_filesz = size };
	head.sections[count + 1] = (Elf64_Shdr){ .sh_offset = head.names - (char *)&head,
						 .sh_size = sizeof(head.names) };
	assert_int_equal(pwrite(fd, &head, sizeof(head), 0), sizeof(head));
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
	assert_int_equal(binary__open(fd, &binary), 0);
	return binary;
}

static const struct elf_section *section_of(const struct binary *binary, size_t index)
{
	return &binary__layout(binary)->sections.items[index];
}

/* It holds a few bytes, and claims to be `stored` bytes that expand to `size`. */
static struct part compressed(const char *name, uint32_t type, uint64_t stored, uint64_t size)
{
	struct part part = {
		name, .header = { .sh_type = type, .sh_flags = SHF_COMPRESSED, .sh_size = stored }
	};

	buffer__add(&part.contents, &(Elf64_Chdr){ .ch_type = BY_ZSTD, .ch_size = size },
		    sizeof(Elf64_Chdr));
	part.contents.size += ZSTD_compress(buffer__room(&part.contents, 64), 64, "abc", 4, 1);
	return part;
}

static int storage_error(struct part part)
{
	struct binary *binary = binary_of(&part, 1);
	struct section_storage storage;
	const int error = binary__section_storage(binary, section_of(binary, 1), &storage);

	binary__put(binary);
	return error;
}

TEST(compression_that_no_tool_makes_is_refused_unread)
{
	assert_int_equal(storage_error(compressed(".debug_frame", 0, MIB, 60 * MIB)), 0);
	assert_int_equal(storage_error(compressed(".debug_frame", 0, KIB, 60 * MIB)), -EFBIG);
	assert_int_equal(storage_error(compressed(".debug_frame", 0, 60 * MIB, 4)), -EBADMSG);
	assert_int_equal(storage_error(compressed(".dynsym", SHT_DYNSYM, 0, 4)), -EBADMSG);
	assert_int_equal(storage_error(compressed(".rela.plt", SHT_RELA, 0, 4)), -EBADMSG);
}

TEST(a_link_cannot_make_a_table_of_a_compressed_section)
{
	struct part parts[] = { { ".dynsym", .header = { .sh_type = SHT_DYNSYM, .sh_link = 2 } },
				compressed(".dynstr", SHT_PROGBITS, 0, 4) };
	struct binary *binary = binary_of(parts, ARRAY_SIZE(parts));

	assert_null(elf_section__linked(binary__layout(binary), section_of(binary, 1)));
	binary__put(binary);
}

TEST(whole_sections_share_one_allowance)
{
	struct part parts[] = { compressed(".debug_str", 0, 20 * MIB, SECTION_ALLOWANCE / 2),
				{ ".eh_frame", .header = { .sh_size = KIB } } };
	struct binary *binary = binary_of(parts, ARRAY_SIZE(parts));
	struct section_reader *first = section_reader__new(binary, section_of(binary, 1));
	struct section_reader *second = section_reader__new(binary, section_of(binary, 1));
	struct cfi *cfi = cfi__new(binary);
	struct cfi_function function;

	assert_true(first && second);
	assert_null(section_reader__new(binary, section_of(binary, 1)));
	assert_int_equal(cfi__find(cfi, 1, &function), -ENOMEM);
	section_reader__free(first);
	assert_int_equal(cfi__find(cfi, 1, &function), -ENOENT);
	section_reader__free(second);
	assert_false(allowance_take(SECTION_ALLOWANCE));
	cfi__free(cfi);
	assert_true(allowance_take(SECTION_ALLOWANCE));
	allowance_give_back(SECTION_ALLOWANCE);
	binary__put(binary);
}

static uint64_t bytes_read_so_far(void)
{
	AUTO(buffer__free) struct buffer text = { 0 };

	if (file_read_path(AT_FDCWD, "/proc/self/io", MIB, &text) != 0) {
		print_message("This kernel does not count a process's reads.\n");
		skip();
	}
	return strtoull(buffer__string(&text) + strlen("rchar:"), NULL, 10);
}

TEST(labels_with_endless_names_cost_a_page_each)
{
	const size_t labels = 100, spacing = 70 * KIB;
	const uint64_t start = bytes_read_so_far();
	struct part parts[] = { { ".symtab", .header = { .sh_type = SHT_SYMTAB, .sh_link = 2 } },
				{ ".strtab", .header = { .sh_type = SHT_STRTAB } } };

	for (size_t i = 0; i < labels; i++)
		buffer__add(&parts[0].contents, &(Elf64_Sym){ .st_name = i * spacing },
			    sizeof(Elf64_Sym));
	parts[1].contents.size = labels * spacing;
	parts[1].contents.bytes = memset(memory_new(labels, spacing), 'x', labels * spacing);
	struct binary *binary = binary_of(parts, ARRAY_SIZE(parts));

	/* While its stamp is fresh, each read also checks the file's ends. */
	for (const uint64_t made = clock_read(CLOCK_REALTIME);
	     file_stamp_is_fresh(timespec_of(made));)
		usleep(1000);
	symbol_table__free(symbol_table__read(binary, SHT_SYMTAB));
	assert_in_range(bytes_read_so_far() - start - binary__size(binary), labels,
			labels * 8 * KIB);
	binary__put(binary);
}

/* One function, "f" at address 1, in which every byte has a line of its own. */
static struct part go_table_of(uint32_t size)
{
	const uint64_t names = 72, functions = names + 2, values = functions + 12 + 44;
	const uint64_t header[] = {
		GO_1_20_MAGIC | UINT64_C(0x0801) << 48, 1, 0, 1, names, 0, 0, values - 1, functions
	};
	const uint32_t index[] = { 0, 12, size }, record[11] = { [6] = 1 };
	struct part part = { .name = ".gopclntab" };

	buffer__add(&part.contents, header, sizeof(header));
	buffer__add(&part.contents, "f", 2);
	buffer__add(&part.contents, index, sizeof(index));
	buffer__add(&part.contents, record, sizeof(record));
	for (uint32_t i = 0; i < size; i++)
		buffer__add(&part.contents, "\2\1", 2);
	return part;
}

TEST(a_go_address_has_one_budget_for_all_its_tables)
{
	const uint32_t size = 600000;
	struct part part = go_table_of(size);
	struct binary *binary = binary_of(&part, 1);
	struct go_table *table = go_table__open(binary);
	AUTO(string_pool__free) struct string_pool strings = { 0 };
	struct source_frame frames[MOST_INLINED_FRAMES];

	assert_int_equal(go_table__name(table, size, &strings, frames), 1);
	assert_string_equal(frames->symbol, "f");
	assert_int_equal(frames->line, 0);
	assert_int_equal(go_table__name(table, 1001, &strings, frames), 1);
	assert_int_equal(frames->line, 1000);
	go_table__free(table);
	binary__put(binary);
}

/* A unit whose line program passes the wanted address only after `rows` rows. */
static bool reaches_its_line(size_t rows, uint64_t cpu_ns)
{
	static const char unit[] = "\x09\0\0\0\4\0\0\0\0\0\x08\1",
			  abbreviations[] = "\1\x11\0\x10\x0b\0\0";
	static const char header[] = "\4\0\x08\0\0\0\1\1\1\0\1\1\0\0\0\2\2\2";
	struct part parts[] = { { .name = ".debug_info" },
				{ .name = ".debug_abbrev" },
				{ .name = ".debug_line" } };
	const uint64_t address = rows;
	struct source_position position = { 0 };
	struct deadline deadline;

	buffer__add(&parts[0].contents, unit, sizeof(unit));
	buffer__add(&parts[1].contents, abbreviations, sizeof(abbreviations));
	buffer__add_number(&parts[2].contents, sizeof(header) - 1 + rows, 4);
	buffer__add(&parts[2].contents, header, sizeof(header) - 1);
	for (size_t i = 0; i < rows; i++)
		buffer__add(&parts[2].contents, "\2", 1);
	struct binary *binary = binary_of(parts, ARRAY_SIZE(parts));
	struct dwarf_file *file = dwarf_file__new(binary, false, &deadline);

	deadline__set(&deadline, cpu_ns);
	line_table__free(
		line_table__run(unit__at(file, 0), (struct address_set){ &address, 1 }, &position));
	dwarf_file__free(file);
	binary__put(binary);
	return position.known;
}

TEST(dwarf_is_given_up_within_a_few_steps_of_its_deadline)
{
	assert_true(reaches_its_line(100, 3600 * SECOND));
	assert_false(reaches_its_line(100, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compression_that_no_tool_makes_is_refused_unread),
		cmocka_unit_test(a_link_cannot_make_a_table_of_a_compressed_section),
		cmocka_unit_test(whole_sections_share_one_allowance),
		cmocka_unit_test(labels_with_endless_names_cost_a_page_each),
		cmocka_unit_test(a_go_address_has_one_budget_for_all_its_tables),
		cmocka_unit_test(dwarf_is_given_up_within_a_few_steps_of_its_deadline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
