#include "capture/events/spelling.h"

#include <ctype.h>
#include <errno.h>
#include <linux/perf_event.h>

#include "base/log.h"
#include "base/suggestions.h"
#include "base/text.h"
#include "bpf/records.h"
#include "capture/events/counters.h"
#include "capture/events/probe_sites.h"
#include "capture/events/tracepoints.h"
#include "profile/records.h"

static void event__free(struct event *event)
{
	free(event->name);
	free(event->path);
	vector_free(&event->sites);
}

void event_list__free(struct event_list *events)
{
	vector_for_each(event, events)
		event__free(event);
	vector_free(events);
}

struct event_list event_list__of_timer(void)
{
	static char name[] = DEFAULT_EVENT;
	static struct event timer = { .name = name };

	counters_find(&timer, name);
	return (struct event_list){ &timer, 1, 1 };
}

static void consider_counter(const struct counter *counter, void *suggestions)
{
	suggestions__consider(suggestions, counter->name);
}

static void consider_tracepoint(const char *name, void *suggestions)
{
	suggestions__consider(suggestions, name);
}

static int refuse_unknown(const char *name)
{
	AUTO(suggestions__free) struct suggestions nearest = { .typed = name };

	counters_visit(consider_counter, &nearest);
	log_hush_failures(true);
	tracepoints_visit(consider_tracepoint, &nearest);
	log_hush_failures(false);
	return log_error(
		-EINVAL,
		"this machine has no event \"%s\".%s `bpfthr list` shows those that it has.", name,
		suggestions__question(&nearest));
}

static int read_modifiers(struct event *event, const char *letters)
{
	if (!*letters || letters[strspn(letters, "uk")])
		return log_error(
			-EINVAL,
			"%s has a modifier that bpfthr does not take. Leave it out, or use :u for user code or :k for the kernel's.",
			event->name);
	event->exclude_user = !strchr(letters, 'u');
	event->exclude_kernel = !strchr(letters, 'k');
	return 0;
}

/* As in r01c2, the number that a processor's manual gives. */
static bool read_raw_counter(struct event *event, const char *name)
{
	const size_t digits = *name ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	if (*name != 'r' || digits < 2 || digits > 16 || name[digits + 1])
		return false;
	event->source = SOURCE_HARDWARE;
	event->type = PERF_TYPE_RAW;
	event->config = strtoull(name + 1, NULL, 16);
	return true;
}

/* `text` is PATH:NAME, where a C++ name or a provider's may bring more colons. */
static int read_probe(struct event *event, const char *text, enum probe_kind kind)
{
	const char *colon = strchr(text, ':');

	if (!colon || colon == text || !colon[1])
		return log_error(-EINVAL, "%s needs a file and a name, as in %s.", event->name,
				 kind == PROBE_FUNCTION ? "uprobe:./server:parse_request"
							: "usdt:./server:PROVIDER:PROBE");
	AUTO_FREE char *file = string_copy_n(text, colon - text);

	event->source = SOURCE_PROBE;
	return probe_sites_find(event, file, kind, colon + 1);
}

static int read_event(struct event *event)
{
	const char *name = event->name;

	if (text_starts_with(name, "uprobe:"))
		return read_probe(event, name + strlen("uprobe:"), PROBE_FUNCTION);
	if (text_starts_with(name, "usdt:"))
		return read_probe(event, name + strlen("usdt:"), PROBE_USDT);
	if (strcmp(name, ALLOCATED_EVENT) == 0 || strcmp(name, HELD_EVENT) == 0)
		return log_error(-EINVAL,
				 "%s is recorded with --memory. Use that option instead of -e.",
				 name);
	if (text_starts_with(name, "sdt_") || text_starts_with(name, "probe_"))
		return log_error(
			-EINVAL,
			"%s is a name from `perf probe`, which is not needed here. Name the file too: uprobe:PATH:FUNCTION, or usdt:PATH:PROVIDER:PROBE.",
			name);
	if (strpbrk(name, "*?["))
		return log_error(
			-EINVAL,
			"%s is a pattern, and each event must be named. `bpfthr list WORD` finds their names.",
			name);
	const char *colon = strchrnul(name, ':');
	AUTO_FREE char *bare = string_copy_n(name, colon - name);

	if (counters_find(event, bare) || read_raw_counter(event, bare))
		return *colon ? read_modifiers(event, colon + 1) : 0;
	const int error = *colon ? tracepoints_find(event) : -ENOENT;

	return error == -ENOENT ? refuse_unknown(name) : error;
}

static bool is_same(const struct event *one, const struct event *other)
{
	if (one->source >= SOURCE_PROBE || other->source >= SOURCE_PROBE)
		return strcmp(one->name, other->name) == 0;
	return one->type == other->type && one->config == other->config &&
	       one->exclude_user == other->exclude_user &&
	       one->exclude_kernel == other->exclude_kernel;
}

static int check_room(const struct event_list *events, size_t more)
{
	if (events->count + more <= MAX_SAMPLED_EVENTS)
		return 0;
	return log_error(-EINVAL, "a recording takes at most %d events. Leave some out.",
			 MAX_SAMPLED_EVENTS);
}

int event_list__add_memory(struct event_list *events)
{
	static const char *const names[] = { ALLOCATED_EVENT, HELD_EVENT };
	const int error = check_room(events, ARRAY_SIZE(names));

	for (size_t i = 0; !error && i < ARRAY_SIZE(names); i++)
		vector_push(events, (struct event){ .name = string_copy(names[i]),
						    .source = SOURCE_MEMORY });
	return error;
}

static int add_one(struct event_list *events, const char *name, size_t length)
{
	if (check_room(events, 1))
		return -EINVAL;
	vector_push(events, (struct event){ .name = string_copy_n(name, length) });
	struct event *event = vector_last(events);
	const int error = read_event(event);

	for (const struct event *earlier = events->items; !error && earlier < event; earlier++)
		if (is_same(earlier, event))
			return log_error(-EINVAL, "%s and %s are the same event. Give it once.",
					 earlier->name, event->name);
	return error;
}

int event_list__add(struct event_list *events, const char *text)
{
	int error = 0;

	do {
		text += strspn(text, " ");
		size_t length = strcspn(text, ",");
		const char *next = text + length;

		while (length && isspace((unsigned char)text[length - 1]))
			length--;
		error = add_one(events, text, length);
		text = next;
	} while (!error && *text++);
	return error;
}
