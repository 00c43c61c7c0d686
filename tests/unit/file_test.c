/* Files that may be hostile, and the messages that name them. */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "profile_support.h"
#include "unit.h"

static void create(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	assert_int_equal(file_write_all(fd, text, strlen(text)), 0);
}

TEST(only_regular_files_are_opened)
{
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(file_open_regular(AT_FDCWD, "fifo", 0, NULL), -EINVAL);
	assert_int_equal(file_open_regular(AT_FDCWD, "/dev/null", 0, NULL), -EINVAL);
	assert_int_equal(file_open_regular(AT_FDCWD, ".", 0, NULL), -EINVAL);
	assert_int_equal(file_open_regular(AT_FDCWD, "absent", 0, NULL), -ENOENT);
}

TEST(links_do_not_leave_a_root)
{
	struct stat status;

	assert_true(mkdir("root", 0700) == 0 && symlink("../file", "root/link") == 0);
	create("file", "outside");
	create("root/file", "in");
	AUTO_CLOSE int root = open("root", O_PATH);
	AUTO_CLOSE int fd = file_open_regular(root, "/link", RESOLVE_IN_ROOT, &status);

	assert_true(fd >= 0 && status.st_size == 2);
}

TEST(reads_are_whole_and_within_their_limit)
{
	AUTO(buffer__free) struct buffer text = { 0 };
	char part[3] = "";

	create("file", "12345");
	assert_int_equal(file_read_path(AT_FDCWD, "file", 5, &text), 0);
	assert_string_equal(buffer__string(&text), "12345");
	assert_int_equal(file_read_path(AT_FDCWD, "file", 4, &text), -EFBIG);
	AUTO_CLOSE int fd = open("file", O_RDONLY);

	assert_int_equal(file_read_at(fd, 3, part, 2), 0);
	assert_string_equal(part, "45");
	assert_int_equal(file_read_at(fd, 4, part, 2), -ENODATA);
}

TEST(a_message_is_one_printable_line_and_keeps_errno)
{
	errno = EIO;
	assert_int_equal(log_error(-ENOENT, "cannot open %s.", "a\n\033"), -ENOENT);
	assert_int_equal(errno, EIO);
	assert_non_null(strstr(take_messages(), "bpfthr: error: cannot open a\\x0a\\x1b."));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_regular_files_are_opened),
		cmocka_unit_test(links_do_not_leave_a_root),
		cmocka_unit_test(reads_are_whole_and_within_their_limit),
		cmocka_unit_test(a_message_is_one_printable_line_and_keeps_errno),
	};

	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
