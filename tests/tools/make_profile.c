/* make_profile FILE < DESCRIPTION.json */
#include "tests/tools/make_profile.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

int64_t number_in(const json_t *object, const char *key, int64_t fallback)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_boolean(value))
		return json_is_true(value);
	return json_is_integer(value) ? json_integer_value(value) : fallback;
}

const char *text_of(struct maker *maker, const json_t *string)
{
	AUTO(buffer__free) struct buffer bytes = { 0 };
	const char *text = json_string_value(string) ?: "";

	for (uint32_t character; (character = text_next_character(&text));) {
		if (character >= 0xf780 && character <= 0xf7ff)
			buffer__add_number(&bytes, character, 1);
		else
			text_add_character(&bytes, character);
	}
	return string_pool__keep(&maker->strings, buffer__string(&bytes));
}

const char *text_in(struct maker *maker, const json_t *object, const char *key,
		    const char *fallback)
{
	const json_t *value = json_object_get(object, key);

	return value ? text_of(maker, value) : fallback;
}

void maker__add_sample(struct maker *maker, const struct profile_sample *sample)
{
	profile_writer__add_sample(maker->writer, sample);
	maker->time = MAX(maker->time, sample->time + maker->period_ns);
	maker->samples += !sample->off_cpu && !sample->holding;
	/* Otherwise the writer might fall behind, and drop samples. */
	if (maker->samples % 500000 == 499999)
		profile_writer__flush(maker->writer);
}

static void begin(struct maker *maker, int fd, const json_t *description)
{
	const int64_t start = number_in(description, "start", 1000 * SECOND);
	const json_t *events = json_object_get(description, "events");
	const struct profile_recording recording = {
		.id = number_in(description, "id", 1),
		.version = BPFTHR_VERSION,
		.host = text_in(maker, description, "host", "synthetic"),
		.kernel = "6.1.0",
		.architecture = text_in(maker, description, "architecture", "x86_64"),
		.boot_id = text_in(maker, description, "boot_id", "boot"),
		.target = text_in(maker, description, "target", "app"),
		.events = maker->events,
		.event_count = json_array_size(events),
		.rate_hz = number_in(description, "rate_hz", 1000),
		.cpu_count = number_in(description, "cpu_count", 2),
		.ring_bytes = 8 * MIB,
		.off_cpu = number_in(description, "off_cpu", false),
		.unix_offset_ns =
			number_in(description, "start_unix_ns", 1700000000 * SECOND) - start,
	};

	for (size_t i = 0; i < recording.event_count; i++) {
		const json_t *event = json_array_get(events, i);
		const uint64_t period = number_in(event, "period", 0);

		maker->events[i] = (struct profile_event){ text_in(maker, event, "name", NULL),
							   number_in(event, "unit", 0), period,
							   period ? 0 : recording.rate_hz };
	}
	maker->start = maker->time = start;
	maker->period_ns = SECOND / MAX(recording.rate_hz, 1);
	maker->writer = profile_writer__new(fd, &recording, start, END_OF_TIME);
}

static int finish(struct maker *maker, const json_t *description)
{
	const json_t *lost = json_object_get(description, "lost");
	const json_t *notes = json_object_get(description, "notes");
	struct profile_counters counters = { .runnable_ns =
						     number_in(description, "runnable_ns", 0) };

	for (size_t i = 0; i < json_array_size(notes); i++)
		profile_writer__add_note(maker->writer, text_of(maker, json_array_get(notes, i)));
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		counters.lost[cause] = json_integer_value(json_array_get(lost, cause));
	counters.seen_samples = maker->samples + profile_counters__lost_samples(&counters);
	profile_writer__advance(maker->writer,
				maker->start + number_in(description, "duration",
							 (int64_t)(maker->time - maker->start)),
				&counters);
	const int error = profile_writer__close(maker->writer).error;

	string_pool__free(&maker->strings);
	return error ? log_error(error, "cannot write: %s.", strerror(-error)) : 0;
}

int main(int argc, char **argv)
{
	const int fd = argc == 2 ? creat(argv[1], 0644) : -1;
	struct maker maker = { 0 };
	json_error_t problem;

	if (fd < 0)
		return log_error(EXIT_FAILURE, "usage: make_profile FILE < DESCRIPTION.json");
	json_t *description = json_loadf(stdin, 0, &problem);

	if (!description)
		return log_error(EXIT_FAILURE, "%s", problem.text);
	begin(&maker, fd, description);
	write_listed(&maker, description);
	if (json_object_get(description, "random"))
		write_random(&maker, json_object_get(description, "random"));
	const int error = finish(&maker, description);

	json_decref(description);
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
