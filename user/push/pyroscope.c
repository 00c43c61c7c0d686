/* Pyroscope's /ingest: a pprof profile, with the series' labels in the URL. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/pprof.h"
#include "push/protocol.h"

enum {
	LONGEST_VALUE = 1024
};

static void add_escaped(struct buffer *query, const struct buffer *text)
{
	for (size_t i = 0; i < text->size; i++)
		buffer__format(query, isalnum(text->bytes[i]) ? "%c" : "%%%02X", text->bytes[i]);
}

static void add_application(struct buffer *out, const char *name)
{
	for (size_t i = 0; name[i] && i < LONGEST_VALUE; i++)
		text_add_character(out, isalnum((unsigned char)name[i]) || strchr("./-", name[i])
						? name[i]
						: '_');
}

/* The syntax has no escapes, and trims white space. */
static void add_value(struct buffer *out, const char *value)
{
	for (const size_t start = out->size; *value && out->size - start < LONGEST_VALUE;) {
		const bool is_first = out->size == start;
		const uint32_t character = text_next_character(&value);
		const bool is_trimmed = character == ' ' && (is_first || !*value);
		const bool is_syntax =
			character < ' ' || (character < 0x80 && strchr(",={}", (int)character));

		text_add_character(out, is_trimmed || is_syntax ? '_' : character);
	}
}

/* service{key=value,...} */
static void add_series(struct buffer *out, const struct batch *batch)
{
	const struct service service = batch__service(batch);
	const char *application = service.name;
	struct label_list labels = { 0 };

	vector_for_each(label, &batch->labels) {
		if (label_is_service(label))
			application = label->value;
		else
			label_list__offer(&labels, label->key, label->value);
	}
	label_list__offer(&labels, "host", batch->query->profile->recording.host);
	label_list__offer(&labels, "container", service.container->pod_container);
	label_list__offer(&labels, "container", service.container->container_name);
	label_list__offer(&labels, "container_id", service.container->container_id);
	label_list__offer(&labels, "image", service.container->image);
	label_list__offer(&labels, "pod", service.container->pod);
	label_list__offer(&labels, "namespace", service.container->pod_namespace);
	add_application(out, application);
	buffer__add_string(out, "{");
	for (size_t i = 0; i < labels.count; i++) {
		buffer__format(out, "%s%s=", i ? "," : "", labels.items[i].key);
		add_value(out, labels.items[i].value);
	}
	buffer__add_string(out, "}");
	vector_free(&labels);
}

static void encode(const struct batch *batch, struct http_request *request)
{
	AUTO(buffer__free) struct buffer series = { 0 };
	const uint64_t from = batch__unix_ns(batch);
	const uint64_t until = from + (batch->query->end - batch->query->start);

	add_series(&series, batch);
	buffer__format(&request->query,
		       "format=pprof&spyName=bpfthr&from=%" PRIu64 "&until=%" PRIu64 "&name=",
		       from / SECOND, until / SECOND + 1);
	add_escaped(&request->query, &series);
	request->content_type = "application/octet-stream";
	pprof_encode(batch, measure_of_event(batch->query->profile, batch->cells->event),
		     &request->body);
}

static void add_message(struct buffer *message, const struct buffer *body)
{
	json_t *error = json_loadb((const char *)body->bytes, body->size, 0, NULL);
	const char *text = json_string_value(json_object_get(error, "message"));

	if (text)
		buffer__add_string(message, text);
	else
		buffer__add(message, body->bytes, body->size);
	json_decref(error);
}

enum verdict pyroscope_explain(const char *message, enum verdict by_status)
{
	/* The first that is found decides, since a message wraps its cause in vaguer words. */
	static const struct {
		const char *words;
		enum verdict verdict;
	} causes[] = {
		{ "exceeds the size limit", VERDICT_TOO_LARGE },
		{ "exceeds the samples count limit", VERDICT_TOO_LARGE },
		{ "exceeds maximum allowed size", VERDICT_TOO_LARGE },
		{ "invalid_argument", VERDICT_REJECTED },
		{ "code = InvalidArgument", VERDICT_REJECTED },
		/* Waiting for room would hold up the series that it does take. */
		{ "active series limit exceeded", VERDICT_REJECTED },
		{ "push rate limit", VERDICT_THROTTLED },
		{ "resource_exhausted", VERDICT_RETRY },
		{ "service is unavailable", VERDICT_RETRY },
		/* The profile was read, but not stored: by /ingest, and by OTLP. */
		{ "pushing IngestInput", VERDICT_RETRY },
		{ "failed to make a GRPC request", VERDICT_RETRY },
	};

	for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
		if (strstr(message, causes[i].words))
			return causes[i].verdict;
	}
	return by_status;
}

static enum verdict judge_failure(long status)
{
	if (status == HTTP_REQUEST_TIMEOUT || status == HTTP_TOO_MANY_REQUESTS ||
	    status >= HTTP_FIRST_SERVER_ERROR)
		return VERDICT_RETRY;
	return status == HTTP_TOO_LARGE ? VERDICT_TOO_LARGE : VERDICT_REJECTED;
}

static enum verdict judge(const struct http_response *response, struct buffer *message)
{
	if (response->status < HTTP_FIRST_REDIRECT)
		return VERDICT_ACCEPTED;
	add_message(message, &response->body);
	return pyroscope_explain(buffer__string(message), judge_failure(response->status));
}

const struct protocol pyroscope_protocol = {
	.name = "pyroscope",
	.path = "/ingest",
	.encode = encode,
	.judge = judge,
};
