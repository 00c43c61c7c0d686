#include "push/courier.h"

#include "base/clock.h"
#include "base/log.h"
#include "export/gzip.h"

#define FIRST_BACKOFF SECOND
#define LONGEST_BACKOFF (300 * SECOND)
#define WARNING_INTERVAL (600 * SECOND)
/* A server that finds this too large is broken, and smaller pieces would only flood it. */
#define SMALLEST_LIMIT (16 * KIB)

enum {
	LONGEST_MESSAGE = 300
};

int courier__init(struct courier *courier, const struct push_options *options,
		  enum push_protocol protocol, const atomic_uint_least64_t *deadline)
{
	static const struct protocol *const protocols[] = {
		[PUSH_PYROSCOPE] = &pyroscope_protocol,
		[PUSH_OTLP] = &otlp_protocol,
	};

	*courier = (struct courier){
		.protocol = protocols[protocol],
		.url = options->servers[protocol].url,
		.most_bytes = protocols[protocol]->most_bytes,
	};
	return http_client__new(options, &options->servers[protocol], courier->protocol->path,
				deadline, &courier->client);
}

void courier__free(struct courier *courier)
{
	http_client__free(courier->client);
}

/* Encodes as many of the leading cells as fit, at least one, and returns how many. */
static size_t encode_piece(const struct courier *courier, struct batch piece,
			   struct http_request *request)
{
	piece.count = MIN(piece.count, courier->protocol->most_samples);
	if (courier->protocol->one_series)
		piece = batch__first_part(&piece, true);
	for (;;) {
		courier->protocol->encode(&piece, request);
		if (request->body.size <= courier->most_bytes || piece.count == 1)
			return piece.count;
		/* Aim lower than in proportion, since cells share their names. */
		piece.count =
			MAX(1, piece.count * (courier->most_bytes * 3 / 4) / request->body.size);
		http_request__free(request);
	}
}

/* Doubles with each failure. The jitter keeps a fleet from coming back all at once. */
static uint64_t backoff_ns(unsigned failures)
{
	const uint64_t now = clock_now();
	uint64_t most = FIRST_BACKOFF;

	while (--failures && most < LONGEST_BACKOFF)
		most = MIN(2 * most, LONGEST_BACKOFF);
	return most / 2 + hash_bytes(&now, sizeof(now)) % (most / 2);
}

static const char *remedy(enum verdict verdict, long status)
{
	if (verdict == VERDICT_RETRY)
		return "Profiles wait on disk, and will be sent later.";
	if (verdict == VERDICT_ACCEPTED)
		return "It took the profiles all the same.";
	if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
		return "What it refused is not sent again. Check the credentials and headers.";
	return "What it refused is not sent again. Check the URL, and the server's limits.";
}

static void warn(struct courier *courier, enum verdict verdict, long status, struct buffer *message)
{
	const char *text = buffer__string(message);
	const int length = (int)MIN(strcspn(text, "\r\n"), LONGEST_MESSAGE);

	if (clock_now() < courier->next_warning && status == courier->warned_status)
		return;
	courier->warned_status = status;
	courier->next_warning = clock_now() + WARNING_INTERVAL;
	if (status)
		log_warning("%s answered %ld%s%.*s. %s", courier->url, status, length ? ": " : "",
			    length, text, remedy(verdict, status));
	else
		log_warning("cannot push to %s: %.*s. %s", courier->url, length, text,
			    remedy(verdict, status));
}

static enum verdict judge(struct courier *courier, struct http_response *response, bool divisible)
{
	AUTO(buffer__free) struct buffer message = { 0 };
	enum verdict verdict =
		response->status ? courier->protocol->judge(response, &message) : VERDICT_RETRY;

	if (verdict == VERDICT_TOO_LARGE && !divisible)
		verdict = VERDICT_REJECTED;
	if (verdict == VERDICT_ACCEPTED && courier->failures) {
		log_info("%s takes profiles again.", courier->url);
		courier->next_warning = 0;
	}
	courier->failures = verdict == VERDICT_RETRY ? courier->failures + 1 : 0;
	if (verdict != VERDICT_TOO_LARGE && (verdict != VERDICT_ACCEPTED || message.size))
		warn(courier, verdict, response->status,
		     response->status ? &message : &response->body);
	return verdict;
}

struct receipt courier__send(struct courier *courier, const struct batch *batch)
{
	AUTO(http_request__free) struct http_request request = { 0 };
	AUTO(http_response__free) struct http_response response = { 0 };
	const size_t count = encode_piece(courier, *batch, &request);
	AUTO(buffer__free) struct buffer plain = request.body;
	const uint64_t rate = courier->protocol->bytes_per_second;

	request.body = (struct buffer){ 0 };
	gzip_add(&request.body, &plain);
	http_client__post(courier->client, &request, &response);
	struct receipt receipt = {
		.verdict = judge(courier, &response, count > 1 && plain.size > SMALLEST_LIMIT),
		.bytes = request.body.size,
		.pause_ns = rate ? plain.size * SECOND / rate : 0,
	};

	if (receipt.verdict == VERDICT_RETRY)
		receipt.pause_ns = response.retry_after_ns ?: backoff_ns(courier->failures);
	else if (receipt.verdict == VERDICT_TOO_LARGE)
		courier->most_bytes = MAX(plain.size / 2, SMALLEST_LIMIT);
	else
		receipt.cells_done = count;
	return receipt;
}
