#include "naming/jit.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "naming/jit_code.h"
#include "profile_support.h"
#include "unit.h"

#define MAP "tmp/perf-7.map"
/* The tests' time, in seconds from a moment of the real clock. */
#define AT(seconds) (epoch + (seconds)*SECOND)

static uint64_t epoch;

static struct jit *start_program(unsigned seconds, struct jit *parent, const struct jit *replaced)
{
	struct file_root *root = file_root__new(open(".", O_PATH));
	struct jit *jit = jit__new(&(struct jit_program){ .start = AT(seconds),
							  .exe = "/bin/app",
							  .forked_from = parent,
							  .replaced = replaced });

	jit__place(jit, (struct origin){ root, getuid(), getgid() }, parent ? 8 : 7);
	file_root__put(root);
	return jit;
}

static void write_bytes(const char *path, int flags, unsigned seconds, const void *bytes,
			size_t size)
{
	const struct timespec time =
		timespec_of(AT(seconds) + clock_read(CLOCK_REALTIME) - clock_now());

	mkdir("tmp", 0700);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | flags, 0600);

	assert_int_equal(file_write_all(fd, bytes, size), 0);
	assert_int_equal(futimens(fd, (struct timespec[]){ time, time }), 0);
}

static void write_map(int flags, unsigned seconds, const char *text)
{
	write_bytes(MAP, flags, seconds, text, strlen(text));
}

static const char *name_at(const struct jit *jit, uint64_t address, unsigned seconds)
{
	struct jit_symbol symbol;

	return jit__find(jit, address, AT(seconds), &symbol) ? symbol.name : "?";
}

TEST(a_growing_map_names_code_as_of_its_moment)
{
	struct jit *jit = start_program(0, NULL, NULL);

	assert_false(jit__refresh(jit, AT(1)));
	write_map(O_APPEND, 2, "1000 100 first one\nnonsense\n0x2000 0x10 cut");
	assert_true(jit__refresh(jit, AT(3)));
	assert_string_equal(name_at(jit, 0x10ff, 2), "first one");
	assert_string_equal(name_at(jit, 0x1100, 2), "?");
	assert_string_equal(name_at(jit, 0x2000, 2), "?");
	write_map(O_APPEND, 4, " short\n1080 10 second\n");
	jit__end(jit, AT(5));
	assert_string_equal(name_at(jit, 0x2000, 2), "cut short");
	assert_string_equal(name_at(jit, 0x1080, 3), "first one");
	assert_string_equal(name_at(jit, 0x1080, 5), "second");
	jit__put(jit);
}

TEST(a_map_is_read_as_editors_save_it_and_bad_lines_are_counted)
{
	struct jit *jit = start_program(0, NULL, NULL);
	static const char *const names[] = { "first", "indented", "after a blank", "mac", "last" };

	write_map(O_TRUNC, 1,
		  "\xef\xbb\xbf"
		  "1000 10 first\r\n \t1010 10 indented \n\n1020\t10\tafter a blank\n"
		  "nonsense\n2000 10 \n2000 no size\n1030 10 mac\r1040 10 last");
	jit__end(jit, AT(2));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_string_equal(name_at(jit, 0x1000 + 0x10 * i, 2), names[i]);
	assert_int_equal(jit__take_unreadable_lines(jit), 3);
	assert_int_equal(jit__take_unreadable_lines(jit), 0);
	jit__put(jit);
}

TEST(a_last_line_is_read_once_it_rests_unless_a_buffer_cut_it)
{
	struct jit *jit = start_program(0, NULL, NULL);
	const char *rested = "1000 10 rested";

	write_map(O_APPEND, 1, rested);
	jit__refresh(jit, AT(4));
	jit__refresh(jit, AT(5));
	assert_string_equal(name_at(jit, 0x1000, 2), "rested");
	AUTO_FREE char *rest = string_format("\n%*s", (int)(4095 - strlen(rested)), "2000 10 cu");

	write_map(O_APPEND, 6, rest);
	jit__end(jit, AT(10));
	assert_string_equal(name_at(jit, 0x2000, 7), "?");
	assert_int_equal(jit__take_unreadable_lines(jit), 1);
	jit__put(jit);
}

TEST(a_rewritten_map_is_read_again)
{
	struct jit *jit = start_program(0, NULL, NULL);

	write_map(O_TRUNC, 1, "1000 10 first\n");
	jit__refresh(jit, AT(2));
	write_map(O_TRUNC, 3, "1000 10 other\n2000 10 more\n");
	jit__refresh(jit, AT(4));
	assert_string_equal(name_at(jit, 0x1000, 1), "first");
	assert_string_equal(name_at(jit, 0x1000, 3), "other");
	unlink(MAP);
	write_map(O_TRUNC, 5, "1000 10 new file\n");
	jit__refresh(jit, AT(6));
	assert_string_equal(name_at(jit, 0x1000, 6), "new file");
	jit__put(jit);
}

TEST(a_map_left_by_an_earlier_process_is_stale)
{
	write_map(O_TRUNC, 1, "1000 10 stale\n");
	struct jit *jit = start_program(2, NULL, NULL);

	jit__refresh(jit, AT(3));
	write_map(O_APPEND, 4, "2000 10 fresh\n");
	jit__refresh(jit, AT(5));
	assert_string_equal(name_at(jit, 0x1000, 4), "?");
	assert_string_equal(name_at(jit, 0x2000, 4), "fresh");
	jit__put(jit);
}

TEST(each_side_of_an_exec_has_its_own_lines)
{
	struct jit *before = start_program(0, NULL, NULL);

	write_map(O_APPEND, 1, "1000 10 old\n2000 10 only old\n");
	jit__refresh(before, AT(2));
	write_map(O_APPEND, 5, "1000 10 new\n");
	jit__end(before, AT(4));
	struct jit *after = start_program(4, NULL, before);

	jit__refresh(after, AT(6));
	assert_string_equal(name_at(before, 0x1000, 3), "old");
	assert_string_equal(name_at(after, 0x1000, 5), "new");
	assert_string_equal(name_at(after, 0x2000, 5), "?");
	jit__put(before);
	jit__put(after);
}

TEST(a_successors_line_is_not_taken_before_the_exec_is_known)
{
	struct jit *before = start_program(0, NULL, NULL);

	write_map(O_APPEND, 1, "1000 10 old\n");
	jit__refresh(before, AT(2));
	write_map(O_APPEND, 5, "1000 10 new\n2000 10 more\n");
	jit__refresh(before, AT(4));
	assert_string_equal(name_at(before, 0x1000, 3), "old");
	jit__end(before, AT(5) + MILLISECOND); /* A file's clock lags. */
	struct jit *after = start_program(5, NULL, before);

	jit__refresh(after, AT(7));
	assert_string_equal(name_at(after, 0x1000, 6), "new");
	jit__put(before);
	jit__put(after);
}

TEST(a_child_keeps_the_code_that_it_inherited)
{
	struct jit *parent = start_program(0, NULL, NULL);

	write_map(O_APPEND, 1, "1000 10 inherited\n");
	struct jit *child = start_program(2, parent, NULL);

	jit__refresh(child, AT(3));
	write_map(O_APPEND, 4, "1000 10 later\n2000 10 later\n");
	jit__end(parent, AT(5));
	jit__put(parent);
	assert_string_equal(name_at(child, 0x1000, 6), "inherited");
	assert_string_equal(name_at(child, 0x2000, 6), "?");
	jit__put(child);
}

TEST(what_is_put_in_a_maps_place_is_not_read)
{
	struct jit *jit = start_program(0, NULL, NULL);

	write_bytes("secret", 0, 1, "1000 10 secret\n", strlen("1000 10 secret\n"));
	assert_int_equal(mkfifo(MAP, 0600), 0);
	assert_false(jit__refresh(jit, AT(2)));
	unlink(MAP);
	assert_int_equal(symlink("../secret", MAP), 0);
	assert_false(jit__refresh(jit, AT(3)));
	jit__put(jit);
}

static void add_words(struct buffer *dump, size_t count, const uint64_t *words)
{
	buffer__add(dump, words, count * sizeof(*words));
}

#define WORDS(dump, ...) \
	add_words(dump, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })), (uint64_t[]){ __VA_ARGS__ })
#define PAIR(low, high) ((low) | (uint64_t)(high) << 32)

TEST(a_jitdump_gives_times_lines_and_moves)
{
	AUTO(buffer__free) struct buffer dump = { 0 };
	struct jit *jit = start_program(0, NULL, NULL);
	struct jit_symbol symbol;

	WORDS(&dump, PAIR(0x4a695444, 1), PAIR(40, 62), PAIR(0, 7), AT(0), 0);
	WORDS(&dump, PAIR(2, 74), AT(1), 0x1000, 2, 0x1000, 10);
	buffer__add(&dump, "a.c", 4);
	WORDS(&dump, 0x1008, 11);
	buffer__add(&dump, "\xff\0....", 6);
	WORDS(&dump, PAIR(0, 64), AT(2), 7, 0x1000, 0x1000, 16, 1, 'f');
	WORDS(&dump, PAIR(1, 64), AT(4), 7, 0x2000, 0x1000, 0x2000, 16, 1);
	WORDS(&dump, PAIR(0, 64), AT(4), 7, 0x1000, 0x1000, 16, 2, 'g');
	jit__add_dump(jit, "/jit-7.dump");
	for (size_t i = 0; i < dump.size; i++) {
		write_bytes("jit-7.dump", O_APPEND, 5, dump.bytes + i, 1);
		jit__refresh(jit, AT(6));
	}
	assert_string_equal(name_at(jit, 0x1000, 1), "?");
	assert_string_equal(name_at(jit, 0x1000, 3), "f");
	assert_string_equal(name_at(jit, 0x1000, 5), "g");
	assert_true(jit__find(jit, 0x2009, AT(5), &symbol));
	assert_string_equal(symbol.file, "a.c");
	assert_int_equal(symbol.line, 11);
	jit__put(jit);
}

TEST(overlapping_pieces_agree_with_a_plain_search)
{
	struct jit_code *code = jit_code__new();
	struct jit_piece pieces[500];
	unsigned seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++) {
		pieces[i] = (struct jit_piece){ .start = rand_r(&seed) % MIB,
						.size = 1 + rand_r(&seed) % (16 << i % 15),
						.name = "f",
						.name_length = 1,
						.since = i,
						.is_timed = true };
		jit_code__add(code, &pieces[i]);
	}
	for (int i = 0; i < 20000; i++) {
		const uint64_t address = rand_r(&seed) % MIB;
		const uint64_t time = rand_r(&seed) % ARRAY_SIZE(pieces);
		struct jit_symbol symbol = { .start = UINT64_MAX };
		uint64_t expected = UINT64_MAX;

		for (size_t j = 0; j <= time; j++)
			if (address - pieces[j].start < pieces[j].size)
				expected = pieces[j].start;
		jit_code__find(code, address, time, true, &symbol);
		assert_int_equal(symbol.start, expected);
	}
	jit_code__free(code);
}

TEST(a_piece_buried_in_a_childs_map_is_not_named_from_its_parents)
{
	AUTO(buffer__free) struct buffer lines = { 0 };
	struct jit *parent = start_program(0, NULL, NULL);

	write_map(O_APPEND, 1, "1000 10 inherited\n");
	jit__refresh(parent, AT(2));
	struct jit *child = start_program(3, parent, NULL);

	buffer__format(&lines, "1000 10 own\n");
	for (int i = 0; i < 2000; i++)
		buffer__format(&lines, "1100 10 neighbour\n");
	write_bytes("tmp/perf-8.map", O_APPEND, 4, lines.bytes, lines.size);
	jit__refresh(child, AT(5));
	assert_string_equal(name_at(child, 0x1100, 5), "neighbour");
	assert_string_equal(name_at(child, 0x1000, 5), "?");
	jit__put(child);
	jit__put(parent);
}

TEST(programs_share_a_limit_on_memory)
{
	static char name[4 * KIB];
	struct jit_code *codes[10];
	struct jit_symbol symbol;

	memset(name, 'f', sizeof(name));
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++) {
		codes[i] = jit_code__new();
		for (uint64_t at = 0; at < 58 * MIB; at += sizeof(name))
			jit_code__add(codes[i], &(struct jit_piece){ .start = at,
								     .size = 16,
								     .name = name,
								     .name_length = sizeof(name) });
	}
	assert_int_equal(jit_code__find(codes[0], 0, 1, true, &symbol), JIT_FOUND);
	assert_int_equal(jit_code__find(codes[9], 0, 1, true, &symbol), JIT_FORGOTTEN);
	for (size_t i = 0; i < ARRAY_SIZE(codes); i++)
		jit_code__free(codes[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_growing_map_names_code_as_of_its_moment,
						enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(a_rewritten_map_is_read_again, enter_scratch_folder,
						leave_scratch_folder),
		cmocka_unit_test_setup_teardown(a_map_left_by_an_earlier_process_is_stale,
						enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(each_side_of_an_exec_has_its_own_lines,
						enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(
			a_successors_line_is_not_taken_before_the_exec_is_known,
			enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(a_child_keeps_the_code_that_it_inherited,
						enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(what_is_put_in_a_maps_place_is_not_read,
						enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(a_jitdump_gives_times_lines_and_moves,
						enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(
			a_piece_buried_in_a_childs_map_is_not_named_from_its_parents,
			enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(
			a_map_is_read_as_editors_save_it_and_bad_lines_are_counted,
			enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test_setup_teardown(
			a_last_line_is_read_once_it_rests_unless_a_buffer_cut_it,
			enter_scratch_folder, leave_scratch_folder),
		cmocka_unit_test(programs_share_a_limit_on_memory),
		cmocka_unit_test(overlapping_pieces_agree_with_a_plain_search),
	};

	epoch = clock_now();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
