/* OTLP over HTTP, as an OpenTelemetry collector takes it. */
#include "export/otlp.h"
#include "otlp.pb-c.h"
#include "push/protocol.h"

static void encode(const struct batch *batch, struct http_request *request)
{
	request->content_type = "application/x-protobuf";
	request->gzip_encoded = true;
	otlp_encode(batch, &request->body);
}

/* A success may still reject some profiles, or carry a warning. */
static enum verdict judge_success(const struct buffer *body, struct buffer *message)
{
	Otlp__Response *response =
		body->size ? otlp__response__unpack(NULL, body->size, body->bytes) : NULL;
	enum verdict verdict = VERDICT_ACCEPTED;

	if (response && response->partial_success) {
		buffer__add_string(message, response->partial_success->error_message);
		if (response->partial_success->rejected_profiles)
			verdict = VERDICT_REJECTED;
	}
	otlp__response__free_unpacked(response, NULL);
	return verdict;
}

static void add_message(struct buffer *message, const struct buffer *body)
{
	Otlp__Status *status =
		body->size ? otlp__status__unpack(NULL, body->size, body->bytes) : NULL;

	if (status)
		buffer__add_string(message, status->message);
	else /* A proxy's own words. */
		buffer__add(message, body->bytes, body->size);
	otlp__status__free_unpacked(status, NULL);
}

static enum verdict judge_failure(long status)
{
	switch (status) {
	case HTTP_TOO_MANY_REQUESTS:
	case HTTP_BAD_GATEWAY:
	case HTTP_UNAVAILABLE:
	case HTTP_GATEWAY_TIMEOUT:
		return VERDICT_RETRY;
	case HTTP_TOO_LARGE:
		return VERDICT_TOO_LARGE;
	default:
		return VERDICT_REJECTED;
	}
}

static enum verdict judge(const struct http_response *response, struct buffer *message)
{
	if (response->status < HTTP_FIRST_REDIRECT)
		return judge_success(&response->body, message);
	add_message(message, &response->body);
	return pyroscope_explain(buffer__string(message), judge_failure(response->status));
}

const struct protocol otlp_protocol = {
	.name = "otlp",
	.path = "/v1development/profiles",
	.encode = encode,
	.judge = judge,
};
