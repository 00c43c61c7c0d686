#include "daemon/routes.h"

#include <inttypes.h>

#include "base/units.h"
#include "daemon/metrics.h"
#include "daemon/render.h"

#define LONGEST_HEALTHY_SILENCE (15 * SECOND)
#define CLOSING_TIME_LIMIT (30 * SECOND)
#define DEFAULT_VIEW_PERIOD "10m"

enum {
	DEFAULT_PPROF_SECONDS = 30 /* As in Go. */
};

static struct reply cannot_write(int error)
{
	return reply__text(MHD_HTTP_SERVICE_UNAVAILABLE, "cannot write: %s",
			   archive_error_text(error));
}

static struct reply answer_health(struct routes *routes, UNUSED struct request *request,
				  UNUSED int client)
{
	const struct daemon_status status = shared_status__read(routes->shared);
	const uint64_t silence = clock_now() - status.time;

	if (silence > LONGEST_HEALTHY_SILENCE)
		return reply__text(MHD_HTTP_SERVICE_UNAVAILABLE, "no samples were read for %s",
				   units_duration(silence).text);
	if (status.write_error)
		return cannot_write(status.write_error);
	return reply__text(MHD_HTTP_OK, "ok");
}

static struct reply answer_metrics(struct routes *routes, UNUSED struct request *request,
				   UNUSED int client)
{
	const struct daemon_status status = shared_status__read(routes->shared);
	struct reply reply = { .status = MHD_HTTP_OK,
			       .content_type = "text/plain; version=0.0.4; charset=utf-8",
			       .body_fd = -1 };

	metrics__format(&status, routes->pusher, &reply.body);
	return reply;
}

static void add_moment(struct request *request, const char *option, uint64_t unix_ns)
{
	vector_push(&request->options, string_format("--%s=@%" PRIu64 ".%09" PRIu64, option,
						     unix_ns / SECOND, unix_ns % SECOND));
}

/* Lets the request's seconds pass, and makes them its period. */
static bool wait_for_seconds(struct routes *routes, struct request *request, int client)
{
	const uint64_t start = clock_now(), end = start + request->seconds * SECOND;
	const int64_t unix_offset = clock_unix_offset();

	add_moment(request, "since", start + unix_offset);
	add_moment(request, "until", end + unix_offset);
	for (uint64_t now = start; now < end; now = clock_now())
		if (has_hung_up(client) ||
		    !shared_status__sleep_until(routes->shared, MIN(now + SECOND, end)))
			return false;
	return shared_status__await_files(routes->shared, end, end + CLOSING_TIME_LIMIT);
}

static struct reply answer_profile(struct routes *routes, struct request *request, int client,
				   const char *format, const char *content_type)
{
	const struct daemon_status before = shared_status__read(routes->shared);
	const struct render_job job = {
		.folder = routes->folder,
		.format = format,
		.content_type = content_type,
		.request = request,
		.client = client,
		.memory_bytes = before.budget.memory_bytes,
	};

	if (request->seconds && !wait_for_seconds(routes, request, client))
		return reply__text(MHD_HTTP_SERVICE_UNAVAILABLE,
				   "the daemon is stopping, or cannot write. See /healthz.");
	const int write_error =
		shared_status__read(routes->shared).write_error ?: before.write_error;

	pthread_mutex_lock(&routes->rendering);
	struct reply reply = render(&job, routes->shared);

	pthread_mutex_unlock(&routes->rendering);
	if (!request->seconds || !write_error || reply.status != MHD_HTTP_NOT_FOUND)
		return reply;
	/* Those seconds are missing through the daemon's failure, not the client's choice. */
	reply__free(&reply);
	return cannot_write(write_error);
}

static struct reply answer_pprof(struct routes *routes, struct request *request, int client)
{
	if (!request->has_period && !request->seconds)
		request->seconds = DEFAULT_PPROF_SECONDS;
	return answer_profile(routes, request, client, "pprof", "application/octet-stream");
}

static struct reply answer_view(struct routes *routes, struct request *request, int client)
{
	if (!request->has_period && !request->seconds)
		vector_push(&request->options, string_copy("--since=" DEFAULT_VIEW_PERIOD));
	return answer_profile(routes, request, client, "html", "text/html; charset=utf-8");
}

const struct route *route_for(const char *path)
{
	static const struct route all[] = {
		{ "/", .gives_profile = true, .answer = answer_view },
		{ "/debug/pprof/profile", .gives_profile = true, .answer = answer_pprof },
		{ "/healthz", .is_public = true, .answer = answer_health },
		{ "/metrics", .answer = answer_metrics },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (strcmp(all[i].path, path) == 0)
			return &all[i];
	return NULL;
}
