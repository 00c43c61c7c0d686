#include "push/backlog.h"

#include <stdio.h>
#include <sys/stat.h>

#include "profile_support.h"
#include "unit.h"

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

TEST(a_restart_goes_on_from_the_marks)
{
	struct backlog backlog;

	mkdir("resumed", 0700);
	assert_int_equal(backlog__open(&backlog, "resumed", "otlp"), 0);
	struct unsent_file *file = backlog__add(&backlog, "a");

	file->lanes[PUSH_LANES - 1] = (struct lane_progress){ 7, 2 };
	backlog__save_progress(&backlog, file);
	backlog__free(&backlog);

	assert_int_equal(backlog__open(&backlog, "resumed", "otlp"), 0);
	assert_memory_equal(&backlog__next(&backlog)->lanes[PUSH_LANES - 1],
			    (&(struct lane_progress){ 7, 2 }), sizeof(struct lane_progress));
	assert_int_equal(backlog__remove_deleted(&backlog, BACKLOG_OLDEST), 1);
	assert_false(exists("resumed/unsent/otlp/a"));
	backlog__free(&backlog);
}

TEST(a_deleted_file_stays_while_it_is_being_sent)
{
	struct backlog backlog;

	mkdir("sending", 0700);
	assert_int_equal(backlog__open(&backlog, "sending", "otlp"), 0);
	struct unsent_file *file = backlog__add(&backlog, "a");

	file->closed = file->being_sent = true;
	backlog__add(&backlog, "b")->closed = true;
	assert_int_equal(backlog__remove_deleted(&backlog, BACKLOG_OLDEST), 1);
	assert_ptr_equal(backlog__next(&backlog), file);
	backlog__free(&backlog);
}

/* Whoever owns the folder could otherwise have root create, overwrite and delete files anywhere. */
static void assert_link_is_not_followed(const char *folder, const char *link, const char *target)
{
	AUTO_FREE char *aside = string_format("%s/aside", folder);
	struct backlog backlog;

	mkdir(folder, 0700);
	assert_int_equal(backlog__open(&backlog, folder, "otlp"), 0);
	struct unsent_file *file = backlog__add(&backlog, "kept");

	assert_int_equal(rename(link, aside), 0);
	assert_int_equal(symlink(target, link), 0);
	backlog__add(&backlog, "planted");
	backlog__remove(&backlog, file);
	backlog__free(&backlog);
	assert_true(exists("other/otlp/kept"));
	assert_false(exists("other/otlp/planted"));

	assert_true(backlog__open(&backlog, folder, "otlp") < 0);
	assert_non_null(strstr(take_messages(), "not a symbolic link"));
	backlog__free(&backlog);
}

TEST(marks_are_not_reached_through_links)
{
	mkdir("other", 0700);
	mkdir("other/otlp", 0700);
	assert_int_equal(mknod("other/otlp/kept", S_IFREG | 0600, 0), 0);
	assert_link_is_not_followed("one", "one/unsent", "../other");
	assert_link_is_not_followed("two", "two/unsent/otlp", "../../other/otlp");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restart_goes_on_from_the_marks),
		cmocka_unit_test(a_deleted_file_stays_while_it_is_being_sent),
		cmocka_unit_test(marks_are_not_reached_through_links),
	};

	return cmocka_run_group_tests(tests, enter_scratch_folder, leave_scratch_folder);
}
