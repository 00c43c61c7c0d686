#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "binary/block_cache.h"
#include "tests/unit/code_image.h"
#include "tests/unit/unit.h"

/* An ELF file of `size` bytes, with `mark` as its code. */
static int new_file(uint8_t mark, size_t size)
{
	struct code_image image = { .architecture = ARCHITECTURE_ARM64, .code = { mark } };
	AUTO(buffer__free) struct buffer bytes = { 0 };
	const int fd = memfd_create("test", MFD_CLOEXEC);

	code_image__write(&image, &bytes);
	assert_int_equal(file_write_all(fd, bytes.bytes, bytes.size), 0);
	assert_int_equal(ftruncate(fd, (off_t)size), 0);
	return fd;
}

static struct binary *opened(int fd)
{
	struct binary *binary = NULL;

	assert_int_equal(binary__open(fd, &binary), 0);
	return binary;
}

static bool have_one_identity(int left_fd, int right_fd)
{
	struct binary *left = opened(left_fd), *right = opened(right_fd);
	const struct binary_identity identities[] = { binary__identity(left),
						      binary__identity(right) };

	binary__put(left);
	binary__put(right);
	return memcmp(&identities[0], &identities[1], sizeof(*identities)) == 0;
}

TEST(without_a_build_id_identity_is_the_contents)
{
	assert_true(have_one_identity(new_file(1, MIB), new_file(1, MIB)));
	assert_false(have_one_identity(new_file(1, MIB), new_file(2, MIB)));
}

TEST(another_owners_copy_is_another_file)
{
	const int copy = new_file(1, MIB);

	if (fchown(copy, getuid() + 1, -1) != 0) {
		print_message("Giving a file away takes root.\n");
		skip();
	}
	assert_false(have_one_identity(new_file(1, MIB), copy));
}

TEST(a_file_too_large_to_hash_equals_only_itself)
{
	const int fd = new_file(1, 1024 * GIB);

	assert_true(have_one_identity(fd, fcntl(fd, F_DUPFD_CLOEXEC, 0)));
	assert_false(have_one_identity(new_file(1, 1024 * GIB), new_file(2, 1024 * GIB)));
}

TEST(a_changed_file_is_not_read_until_another_takes_its_place)
{
	const int fd = new_file(7, MIB);
	AUTO_CLOSE int other = new_file(7, MIB);
	struct binary *binary = opened(fd), *twin = opened(dup(other));
	uint8_t mark = 0;

	assert_int_equal(binary__read(binary, MIB, &mark, 1), -ENODATA);
	assert_int_equal(futimens(fd, (struct timespec[2]){ 0 }), 0);
	assert_int_equal(binary__read_at_address(binary, IMAGE_CODE, &mark, 1), -ESTALE);
	binary__switch_file(binary, twin);
	assert_int_equal(binary__read_at_address(binary, IMAGE_CODE, &mark, 1), 0);
	assert_int_equal(mark, 7);
	assert_int_equal(ftruncate(other, 100), 0);
	assert_int_equal(binary__read_at_address(binary, IMAGE_CODE, &mark, 1), -ESTALE);
	binary__put(twin);
	binary__put(binary);
}

TEST(cached_blocks_are_the_files_own_through_evictions)
{
	enum {
		SIZE = (1 << 20) + 100,
		READS = 5000
	};
	const int fds[] = { new_file(1, SIZE), new_file(2, SIZE) };
	struct binary *binaries[ARRAY_SIZE(fds)];
	uint8_t cached[3000], direct[sizeof(cached)];
	unsigned seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		for (off_t offset = 64 * KIB; offset < SIZE; offset += 97)
			assert_int_equal(pwrite(fds[i], &(uint8_t){ rand_r(&seed) }, 1, offset), 1);
		binaries[i] = opened(fds[i]);
	}
	block_cache__reset(0);
	for (size_t i = 0; i < READS; i++) {
		struct binary *binary = binaries[i % ARRAY_SIZE(fds)];
		const size_t size = rand_r(&seed) % sizeof(cached);
		const uint64_t offset = i % 100 ? rand_r(&seed) % (SIZE - size) : SIZE - size;

		assert_int_equal(block_cache__read(binary, offset, cached, size), 0);
		assert_int_equal(binary__read(binary, offset, direct, size), 0);
		assert_memory_equal(cached, direct, size);
	}
	assert_int_equal(block_cache__read(binaries[0], SIZE - 1, cached, 2), -ENODATA);
	binary__put(binaries[0]);
	binary__put(binaries[1]);
}

TEST(no_block_of_a_changed_file_is_cached)
{
	const int fd = new_file(7, MIB);
	struct binary *binary = opened(fd), *twin = opened(new_file(7, MIB));
	uint8_t mark = 0;

	block_cache__reset(0);
	assert_int_equal(ftruncate(fd, 0) ?: ftruncate(fd, 2 * MIB), 0);
	assert_int_equal(block_cache__read_at_address(binary, IMAGE_CODE, &mark, 1), -ESTALE);
	assert_int_equal(binary__refusals(binary), 1);
	assert_int_equal(block_cache__read_at_address(twin, IMAGE_CODE, &mark, 1), 0);
	assert_int_equal(mark, 7);
	binary__put(twin);
	binary__put(binary);
}

TEST(a_twin_that_changed_since_it_was_identified_is_not_read)
{
	const int other = new_file(7, MIB);
	struct binary *binary = opened(new_file(7, MIB)), *twin = opened(other);
	uint8_t mark = 0;

	assert_int_equal(futimens(other, (struct timespec[2]){ 0 }), 0);
	binary__switch_file(binary, twin);
	assert_int_equal(binary__read_at_address(binary, IMAGE_CODE, &mark, 1), -ESTALE);
	binary__put(twin);
	binary__put(binary);
}

TEST(a_file_cut_in_its_segment_headers_is_refused_and_closed)
{
	for (size_t size = 0; size < sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Phdr); size++) {
		const int fd = new_file(1, size);
		struct binary *binary;

		assert_int_equal(binary__open(fd, &binary), -ENOEXEC);
		assert_int_equal(fcntl(fd, F_GETFD), -1);
	}
}

TEST(this_program_has_a_build_id_and_sections)
{
	struct binary *binary = opened(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
	const struct elf_section *text = elf_layout__section(binary__layout(binary), ".text");
	AUTO(buffer__free) struct buffer bytes = { 0 };
	uint64_t address = 0;

	assert_int_equal(strlen(binary__build_id(binary)), 40);
	assert_non_null(text);
	assert_true(binary__address_of(binary, text->offset, &address));
	assert_int_equal(address, text->address);
	assert_false(binary__address_of(binary, binary__size(binary) - 1, &address));
	assert_int_equal(binary__read_section(binary, text, text->size - 1, &bytes), -EFBIG);
	assert_int_equal(binary__read_section(binary, text, text->size, &bytes), 0);
	assert_int_equal(bytes.size, text->size);
	binary__put(binary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_a_build_id_identity_is_the_contents),
		cmocka_unit_test(another_owners_copy_is_another_file),
		cmocka_unit_test(a_file_too_large_to_hash_equals_only_itself),
		cmocka_unit_test(a_changed_file_is_not_read_until_another_takes_its_place),
		cmocka_unit_test(cached_blocks_are_the_files_own_through_evictions),
		cmocka_unit_test(no_block_of_a_changed_file_is_cached),
		cmocka_unit_test(a_twin_that_changed_since_it_was_identified_is_not_read),
		cmocka_unit_test(a_file_cut_in_its_segment_headers_is_refused_and_closed),
		cmocka_unit_test(this_program_has_a_build_id_and_sections),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
