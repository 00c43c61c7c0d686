#include "daemon/rotation.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/units.h"

/* Only for a file that is closing: the daemon flushes the current one after its rounds. */
#define FLUSH_INTERVAL (2 * SECOND)
#define FIRST_RETRY_PAUSE SECOND
#define LONGEST_RETRY_PAUSE (8 * SECOND)
#define DELETION_CHECK_INTERVAL (2 * SECOND)
#define ARCHIVER_LATENCY (2 * MILLISECOND)
#define TIME_TO_OPEN_FIRST (5 * SECOND)
#define TIME_TO_OPEN (60 * SECOND)
/* A disk that fails over and over would fill the log, which may well be on it. */
#define ALL_CLEAR_INTERVAL (600 * SECOND)

static struct recorder_file blank_file(const struct rotation *rotation)
{
	return (struct recorder_file){ .flush_interval_ns = FLUSH_INTERVAL,
				       .description = rotation->description };
}

static void note_beginning(struct rotation *rotation)
{
	const uint64_t now = clock_now();
	/* Files that end on time keep to the beat. */
	const bool on_time =
		now >= rotation->due && now - rotation->due < rotation->interval_ns / 2;

	rotation->due = (on_time ? rotation->due : now) + rotation->interval_ns;
	rotation->begun = now;
	rotation->unix_offset_ns = clock_unix_offset();
	rotation->deleted = false;
}

static void note_failure(struct rotation *rotation, int error)
{
	/* Mending the disk would not end this one, so it is told even after another. */
	if (!rotation->warned || (error == ARCHIVE_TAKEN && rotation->error != error))
		log_warning("cannot write in %s: %s. Samples are counted as lost until it works "
			    "again, which is tried every few seconds.",
			    rotation->path, archive_error_text(error));
	rotation->warned = true;
	rotation->error = error;
	rotation->retry_pause_ns =
		MIN(MAX(2 * rotation->retry_pause_ns, FIRST_RETRY_PAUSE), LONGEST_RETRY_PAUSE);
	rotation->retry_at = clock_now() + rotation->retry_pause_ns;
}

static void note_recovery(struct rotation *rotation, const struct recorder_status *status)
{
	const uint64_t unwritten = status->counters.lost[LOSS_SAMPLE_UNWRITTEN];
	AUTO_FREE char *text =
		string_format("About %s samples were lost while the daemon could not write (%s).",
			      units_count(unwritten - rotation->unwritten_before).text,
			      archive_error_text(rotation->error));

	recorder__add_note(rotation->recorder, text);
	rotation->unwritten_before = unwritten;
	rotation->error = 0;
}

static void give_all_clear(struct rotation *rotation)
{
	log_info("writing in %s has resumed. About %s samples were lost.", rotation->path,
		 units_count(rotation->unwritten_before - rotation->unwritten_logged).text);
	rotation->unwritten_logged = rotation->unwritten_before;
	rotation->warned = false;
	rotation->next_all_clear = clock_now() + ALL_CLEAR_INTERVAL;
}

void rotation__first_file(struct rotation *rotation, struct recorder_file *file)
{
	const uint64_t deadline = clock_now() + TIME_TO_OPEN_FIRST;
	int error;

	*file = blank_file(rotation);
	while ((error = archiver__take_file(rotation->archiver, file)) == -EAGAIN &&
	       clock_now() < deadline)
		usleep(ARCHIVER_LATENCY / MICROSECOND);
	if (error) {
		note_failure(rotation, error == -EAGAIN ? -ETIMEDOUT : error);
		archiver__take_void(rotation->archiver, file);
	}
	note_beginning(rotation);
}

/* Writing to a deleted file goes on without a failure. */
static void look_for_deletion(struct rotation *rotation, uint64_t now)
{
	if (rotation->deleted || now < rotation->next_deletion_check)
		return;
	rotation->next_deletion_check = now + DELETION_CHECK_INTERVAL;
	rotation->deleted = archiver__file_is_deleted(rotation->archiver);
	if (rotation->deleted)
		log_warning("the file being written in %s was deleted, and with it the last %s of "
			    "samples. Beginning a new one.",
			    rotation->path, units_duration(now - rotation->begun).text);
}

static bool should_end(const struct rotation *rotation, const struct recorder_status *status,
		       uint64_t close_before)
{
	return rotation->deleted || clock_now() >= rotation->due ||
	       rotation->begun < close_before ||
	       status->file.bytes >= archiver__status(rotation->archiver).archive.file_bytes ||
	       clock_was_set(rotation->unix_offset_ns, clock_unix_offset());
}

uint64_t rotation__tend(struct rotation *rotation, const struct recorder_status *status,
			uint64_t close_before)
{
	struct recorder_file file = blank_file(rotation);
	const uint64_t now = clock_now();

	look_for_deletion(rotation, now);
	const bool ends = should_end(rotation, status, close_before);

	if (status->file.error && !rotation->error)
		note_failure(rotation, status->file.error);
	if (rotation->warned && !rotation->error && now >= rotation->next_all_clear)
		give_all_clear(rotation);
	if (!ends && !(rotation->error && now >= rotation->retry_at))
		return rotation->error ? MIN(rotation->retry_at, rotation->due) : rotation->due;
	int error = archiver__take_file(rotation->archiver, &file);

	rotation->asked = rotation->asked ?: now;
	if (error == -EAGAIN && now - rotation->asked < TIME_TO_OPEN)
		return now + MAX(ARCHIVER_LATENCY, now - rotation->asked);
	rotation->asked = 0;
	if (error) {
		note_failure(rotation, error == -EAGAIN ? -ETIMEDOUT : error);
		if (!ends)
			return rotation->retry_at;
		/* The old file ends all the same, or its tables would grow without bound. */
		archiver__take_void(rotation->archiver, &file);
	}
	recorder__rotate(rotation->recorder, &file);
	note_beginning(rotation);
	if (!error && rotation->error)
		note_recovery(rotation, status);
	else if (!error)
		rotation->retry_pause_ns = 0;
	return rotation->due;
}
