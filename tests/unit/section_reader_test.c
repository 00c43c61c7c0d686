#include "binary/section_reader.h"

#include <zlib.h>

#include "unit.h"

#define SIZE (3 * MIB + 5)

static uint8_t byte_at(uint64_t offset)
{
	return (offset * offset >> 9) % 7 + offset / 1000;
}

/* A file with one compressed section, of which the last `cut` bytes are missing. */
static struct binary *make_binary(uint64_t claimed_size, size_t cut, struct elf_section *section)
{
	const Elf64_Ehdr header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
						 ELFDATA2LSB, EV_CURRENT },
				    .e_type = ET_DYN };
	const Elf64_Chdr packing = { .ch_type = ELFCOMPRESS_ZLIB, .ch_size = claimed_size };
	AUTO_FREE uint8_t *contents = memory_new(SIZE, 1);
	AUTO(buffer__free) struct buffer file = { 0 };
	uLongf packed = compressBound(SIZE);
	struct binary *binary;

	for (size_t i = 0; i < SIZE; i++)
		contents[i] = byte_at(i);
	buffer__add(&file, &header, sizeof(header));
	buffer__add(&file, &packing, sizeof(packing));
	assert_int_equal(compress2(buffer__room(&file, packed), &packed, contents, SIZE, 1), Z_OK);
	file.size += packed - cut;
	*section = (struct elf_section){ .name = "",
					 .type = SHT_PROGBITS,
					 .flags = SHF_COMPRESSED,
					 .offset = sizeof(header),
					 .size = file.size - sizeof(header) };
	assert_int_equal(binary__from_memory(file.bytes, file.size, &binary), 0);
	return binary;
}

static void check_view(struct section_reader *reader, uint64_t offset, size_t size)
{
	const struct cursor view = section_reader__view(reader, offset, size);

	assert_int_equal(cursor__left(&view), MIN(size, SIZE - offset));
	for (size_t i = 0; i < view.size; i++)
		if (view.bytes[i] != byte_at(offset + i))
			fail_msg("byte %zu is wrong", (size_t)offset + i);
}

TEST(a_compressed_section_is_kept_whole_only_after_much_seeking)
{
	struct elf_section section;
	struct binary *binary = make_binary(SIZE, 0, &section);
	struct section_reader *reader = section_reader__new(binary, &section);
	unsigned seed = 1;

	for (uint64_t offset = 0; offset < SIZE; offset += 20000)
		check_view(reader, offset, 30000);
	for (int i = 0; i < 20; i++)
		check_view(reader, rand_r(&seed) % SIZE, 1 + rand_r(&seed) % (64 * KIB));
	assert_in_range(section_reader__footprint(reader), 1, SIZE / 2);
	for (int i = 0; i < 200; i++)
		check_view(reader, rand_r(&seed) % SIZE, 1 + rand_r(&seed) % (4 * KIB));
	assert_true(section_reader__footprint(reader) >= SIZE);
	assert_true(section_reader__view(reader, SIZE, 1).failed);
	section_reader__free(reader);
	binary__put(binary);
}

TEST(a_cut_section_gives_its_start_and_then_fails)
{
	struct elf_section section;
	struct binary *binary = make_binary(SIZE, 1000, &section);
	struct section_reader *reader = section_reader__new(binary, &section);

	check_view(reader, MIB, 100);
	assert_true(section_reader__view(reader, SIZE - 1, 1).failed);
	section_reader__free(reader);
	binary__put(binary);
}

TEST(a_compression_bomb_is_refused)
{
	struct elf_section section;
	struct binary *binary = make_binary(GIB, 0, &section);

	assert_null(section_reader__new(binary, &section));
	binary__put(binary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_compressed_section_is_kept_whole_only_after_much_seeking),
		cmocka_unit_test(a_cut_section_gives_its_start_and_then_fails),
		cmocka_unit_test(a_compression_bomb_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
