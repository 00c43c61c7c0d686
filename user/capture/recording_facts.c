#include "capture/recording_facts.h"

#include <fcntl.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/file.h"

static struct profile_event describe_event(const struct event *event,
					   const struct recorder_options *options)
{
	const bool is_timer = event->source == SOURCE_TIMER;
	const uint64_t period = is_timer ? 0 : options->count;

	if (event->source == SOURCE_MEMORY)
		return (struct profile_event){ .name = event->name,
					       .unit = UNIT_BYTES,
					       .period = options->memory == MEMORY_ALL };
	return (struct profile_event){ .name = event->name,
				       .unit = is_timer ? UNIT_NANOSECONDS : UNIT_COUNT,
				       .period = period,
				       .rate_hz = period ? 0 : options->rate_hz };
}

void recording_facts__gather(struct recording_facts *facts, const struct recorder_options *options,
			     uint64_t ring_bytes)
{
	uname(&facts->system);
	file_read_path(AT_FDCWD, "/proc/sys/kernel/random/boot_id", KIB, &facts->boot_id);
	char *boot_id = buffer__string(&facts->boot_id);
	const char *host = getenv("BPFTHR_HOST") ?: "";

	for (size_t i = 0; i < options->events.count; i++)
		facts->events[i] = describe_event(&options->events.items[i], options);
	facts->recording = (struct profile_recording){
		.version = BPFTHR_VERSION,
		.host = *host ? host : facts->system.nodename,
		.kernel = facts->system.release,
		.architecture = facts->system.machine,
		.boot_id = strsep(&boot_id, "\n"),
		.events = facts->events,
		.event_count = options->events.count,
		.rate_hz = options->rate_hz,
		.cpu_count = sysconf(_SC_NPROCESSORS_ONLN),
		.ring_bytes = ring_bytes,
		.off_cpu = options->off_cpu,
	};
	if (getrandom(&facts->recording.id, sizeof(uint64_t), GRND_NONBLOCK) < 0)
		facts->recording.id = clock_read(CLOCK_REALTIME);
}

void recording_facts__free(struct recording_facts *facts)
{
	buffer__free(&facts->boot_id);
}
