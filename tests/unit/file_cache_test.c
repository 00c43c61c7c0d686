/* Mappings that only some kernels, or rare timing, can make. */
#include "capture/files/file_cache.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "base/clock.h"
#include "binary/binary.h"
#include "profile_support.h"
#include "unit.h"

TEST(named_shared_memory_is_anonymous)
{
	struct file_cache *cache = file_cache__new(NULL);
	struct process process = { .pid = getpid() };
	const struct program program = { .process = &process };
	const struct mapping_report report = { .tid = getpid(), .device = 1, .inode = 1025 };
	const struct file_request request = { &report, "[anon_shmem:code cache]", 0 };
	struct mapped_file *file = file_cache__get(cache, &program, &request);

	assert_int_equal(file->kind, MAPPED_ANONYMOUS);
	mapped_file__put(file);
	file_cache__free(cache);
}

/* Whether the file is trusted for a process that mapped it so long after its stamp, and is gone. */
static bool is_trusted(uint64_t delay)
{
	struct file_cache *cache = file_cache__new(NULL);
	AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
	struct process process = { .pid = getpid() };
	const struct program program = { .process = &process };
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	const struct mapping_report report = { .tid = getpid(),
					       .device = status.st_dev,
					       .inode = status.st_ino };
	/* The stamp may be older than the boot; the arithmetic wraps both ways. */
	const uint64_t stamped_at = timespec_ns(status.st_ctim) - clock_unix_offset();
	const struct file_request request = { &report, path, stamped_at + delay };
	struct mapped_file *file = file_cache__get(cache, &program, &request);
	const bool has_binary = file->binary;

	mapped_file__put(file);
	file_cache__free(cache);
	return has_binary;
}

TEST(a_stamp_from_just_before_a_mapping_may_be_of_a_later_change)
{
	assert_false(is_trusted(MILLISECOND));
	assert_true(is_trusted(SECOND));
}

/* A copy of this program, which the test maps and overwrites. */
static struct {
	struct file_cache *cache;
	struct process process;
	struct mapping_report report;
	char *path;
	int fd;
	bool is_overwritten_at_fstat;
} app;

static void map_app(void)
{
	AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY);
	struct stat status;

	app.fd = open("app", O_RDWR | O_CREAT, 0700);
	assert_true(sendfile(app.fd, self, NULL, 64 * MIB) > 0);
	assert_int_equal(fstat(app.fd, &status), 0);
	const uintptr_t start = (uintptr_t)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, app.fd, 0);

	app.cache = file_cache__new(NULL);
	app.process.pid = getpid();
	app.path = realpath("app", NULL);
	app.report = (struct mapping_report){ .tid = getpid(),
					      .start = start,
					      .end = start + getpagesize(),
					      .device = status.st_dev,
					      .inode = status.st_ino };
}

/* As `cp -p` would, with another build of the same size and time. */
static void unmap_and_overwrite_app(void)
{
	struct stat status;

	munmap((void *)(uintptr_t)app.report.start, 1);
	assert_int_equal(stat(app.path, &status), 0);
	assert_int_equal(pwrite(app.fd, "other", 5, 9), 5); /* The ELF header's padding. */
	assert_int_equal(futimens(app.fd, (struct timespec[]){ status.st_atim, status.st_mtim }),
			 0);
}

/* Stands for the recorder losing its CPU between opening a file and asking for its status. */
int fstat(int fd, struct stat *buf)
{
	int error = fstatat(fd, "", buf, AT_EMPTY_PATH);

	if (!error && app.is_overwritten_at_fstat && buf->st_ino == app.report.inode) {
		app.is_overwritten_at_fstat = false;
		unmap_and_overwrite_app();
		error = fstatat(fd, "", buf, AT_EMPTY_PATH);
	}
	return error;
}

/* The binary lasts as long as the cache. */
static struct binary *binary_mapped_at(uint64_t time)
{
	const struct program program = { .process = &app.process };
	struct mapped_file *file = file_cache__get(
		app.cache, &program, &(struct file_request){ &app.report, app.path, time });
	struct binary *binary = file->binary;

	mapped_file__put(file);
	return binary;
}

static int drop_app(void **state)
{
	file_cache__free(app.cache);
	free(app.path);
	close(app.fd);
	return leave_scratch_folder(state);
}

TEST(a_file_overwritten_while_it_is_being_opened_is_not_trusted)
{
	map_app();
	app.is_overwritten_at_fstat = true;
	assert_null(binary_mapped_at(clock_now()));
	assert_false(app.is_overwritten_at_fstat);
}

TEST(a_later_file_is_not_taken_for_an_earlier_mapping)
{
	map_app();
	const uint64_t mapped_at = clock_now();

	unmap_and_overwrite_app();
	assert_non_null(binary_mapped_at(0));
	assert_null(binary_mapped_at(mapped_at));
}

TEST(a_rewrite_that_keeps_the_size_and_time_is_noticed_but_a_deletion_is_none)
{
	map_app();
	struct binary *binary = binary_mapped_at(0);

	assert_int_equal(link("app", "other name"), 0);
	assert_int_equal(unlink("other name"), 0);
	assert_true(binary__is_intact(binary));
	unmap_and_overwrite_app();
	assert_false(binary__is_intact(binary));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(named_shared_memory_is_anonymous),
		cmocka_unit_test(a_stamp_from_just_before_a_mapping_may_be_of_a_later_change),
		cmocka_unit_test_setup_teardown(
			a_file_overwritten_while_it_is_being_opened_is_not_trusted,
			enter_scratch_folder, drop_app),
		cmocka_unit_test_setup_teardown(a_later_file_is_not_taken_for_an_earlier_mapping,
						enter_scratch_folder, drop_app),
		cmocka_unit_test_setup_teardown(
			a_rewrite_that_keeps_the_size_and_time_is_noticed_but_a_deletion_is_none,
			enter_scratch_folder, drop_app),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
