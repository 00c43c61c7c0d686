#include "push/uploader.h"

#include "base/clock.h"
#include "base/log.h"
#include "export/gzip.h"

#define FIRST_BACKOFF SECOND
#define LONGEST_BACKOFF (300 * SECOND)
#define WARNING_INTERVAL (600 * SECOND)
/*
 * Pyroscope's defaults, which may lie behind any collector: its rate limit admits no more than 2 MB
 * at once. It takes or refuses each series by itself, so a request holds only one.
 */
#define MOST_BYTES MIB
#define MOST_SAMPLES 16000
#define BYTES_PER_SECOND (2 * MIB)
#define LOWER_LIMIT_LIFE (600 * SECOND)
/* Pyroscope refuses a profile that is dated an hour ago, which a long one is when it ends. */
#define LONGEST_BACKDATING (600 * SECOND)
/* A server that finds this too large is broken, and smaller pieces would only flood it. */
#define SMALLEST_LIMIT (16 * KIB)

enum {
	LONGEST_MESSAGE = 800 /* Pyroscope lists the labels before it gives the reason. */
};

int uploader__init(struct uploader *uploader, const struct push_options *options,
		   enum push_protocol protocol, const atomic_uint_least64_t *deadline)
{
	static const struct protocol *const protocols[] = {
		[PUSH_PYROSCOPE] = &pyroscope_protocol,
		[PUSH_OTLP] = &otlp_protocol,
	};

	*uploader = (struct uploader){
		.protocol = protocols[protocol],
		.url = options->servers[protocol].url,
		.most_bytes = MOST_BYTES,
	};
	return http_client__new(options, &options->servers[protocol], uploader->protocol->path,
				deadline, &uploader->client);
}

void uploader__free(struct uploader *uploader)
{
	http_client__free(uploader->client);
}

/*
 * Of profiles with equal labels and the same millisecond, Pyroscope keeps one. So each piece has
 * its own, and has it again when it is sent again.
 */
static uint64_t delay_ns(const struct query *query, uint64_t piece)
{
	const uint64_t duration = query->end - query->start;

	return duration - MIN(duration, LONGEST_BACKDATING) + piece * MILLISECOND;
}

/* Encodes as many of the leading cells as fit, at least one, and returns how many. */
static size_t encode_piece(const struct uploader *uploader, struct batch piece,
			   struct http_request *request)
{
	piece.count = MIN(piece.count, MOST_SAMPLES);
	piece = batch__first_part(&piece, true);
	for (;;) {
		uploader->protocol->encode(&piece, request);
		if (request->body.size <= uploader->most_bytes || piece.count == 1)
			return piece.count;
		/* Aim lower than in proportion, since cells share their names. */
		piece.count =
			MAX(1, piece.count * (uploader->most_bytes * 3 / 4) / request->body.size);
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
		return "It accepted the profiles anyway.";
	if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN)
		return "What it refused is not sent again. Check the credentials and headers.";
	return "What it refused is not sent again. Check the URL, and the server's limits.";
}

static void warn(struct uploader *uploader, enum verdict verdict, long status,
		 struct buffer *message)
{
	const char *text = buffer__string(message);
	const int length = (int)MIN(strcspn(text, "\r\n"), LONGEST_MESSAGE);

	if (clock_now() < uploader->next_warning && status == uploader->warned_status &&
	    verdict == uploader->warned_verdict)
		return;
	uploader->warned_status = status;
	uploader->warned_verdict = verdict;
	uploader->next_warning = clock_now() + WARNING_INTERVAL;
	if (status)
		log_warning("%s answered %ld%s%.*s. %s", uploader->url, status, length ? ": " : "",
			    length, text, remedy(verdict, status));
	else
		log_warning("cannot push to %s: %.*s. %s", uploader->url, length, text,
			    remedy(verdict, status));
}

static void lower_limit(struct uploader *uploader, size_t too_many_bytes)
{
	uploader->most_bytes = MAX(too_many_bytes / 2, SMALLEST_LIMIT);
	uploader->limit_expiry = clock_now() + LOWER_LIMIT_LIFE;
}

/* Requests that are made at once. Sizes are those before compression. */
struct round {
	struct http_exchange exchanges[PUSH_LANES];
	size_t cells[PUSH_LANES], sizes[PUSH_LANES];
	size_t count, size;
};

/* False if the round has no room for it. */
static bool add_request(const struct uploader *uploader, struct round *round,
			const struct upload *upload)
{
	struct http_request *request = &round->exchanges[round->count].request;
	struct batch dated = upload->batch;

	dated.delay_ns = delay_ns(dated.query, upload->piece);
	const size_t cells = encode_piece(uploader, dated, request);
	AUTO(buffer__free) struct buffer plain = request->body;

	request->body = (struct buffer){ 0 };
	if (round->count && round->size + plain.size > uploader->most_bytes) {
		http_request__free(request);
		return false;
	}
	gzip_add(&request->body, &plain);
	round->cells[round->count] = cells;
	round->sizes[round->count++] = plain.size;
	round->size += plain.size;
	return true;
}

static enum verdict judge(struct uploader *uploader, struct round *round, size_t index)
{
	AUTO(buffer__free) struct buffer message = { 0 };
	struct http_response *response = &round->exchanges[index].response;
	enum verdict verdict =
		response->status ? uploader->protocol->judge(response, &message) : VERDICT_RETRY;
	/* A request that is throttled even after a pause may be more than is ever let in at once.
	 */
	const bool is_too_large = verdict == VERDICT_TOO_LARGE ||
				  (verdict == VERDICT_THROTTLED && uploader->failures);

	if (is_too_large && round->cells[index] > 1 && round->sizes[index] > SMALLEST_LIMIT)
		lower_limit(uploader, round->sizes[index]);
	else if (verdict == VERDICT_TOO_LARGE)
		verdict = VERDICT_REJECTED;
	if (verdict == VERDICT_THROTTLED)
		verdict = VERDICT_RETRY;
	if (verdict != VERDICT_TOO_LARGE && (verdict != VERDICT_ACCEPTED || message.size))
		warn(uploader, verdict, response->status,
		     response->status ? &message : &response->body);
	return verdict;
}

/* Decides when the next round is, and how large. */
static void pace(struct uploader *uploader, const struct round *round, const struct upload *uploads)
{
	bool accepted = false, failed = false;
	uint64_t retry_after_ns = 0;

	for (size_t i = 0; i < round->count; i++) {
		accepted |= uploads[i].verdict == VERDICT_ACCEPTED;
		failed |= uploads[i].verdict == VERDICT_RETRY;
		retry_after_ns = MAX(retry_after_ns, round->exchanges[i].response.retry_after_ns);
	}
	uploader->is_taking = accepted && !failed;
	if (uploader->is_taking && uploader->failures) {
		log_info("%s takes profiles again.", uploader->url);
		uploader->next_warning = 0;
	}
	if (uploader->is_taking && clock_now() > uploader->limit_expiry)
		uploader->most_bytes = MOST_BYTES;
	uploader->failures = failed ? uploader->failures + 1 : 0;
	uploader->next_request =
		clock_now() + (failed ? retry_after_ns ?: backoff_ns(uploader->failures)
				      : round->size * SECOND / BYTES_PER_SECOND);
}

size_t uploader__send(struct uploader *uploader, struct upload *uploads, size_t count)
{
	struct round round = { 0 };

	while (round.count < (uploader->is_taking ? count : 1) &&
	       add_request(uploader, &round, &uploads[round.count]))
		;
	http_client__post(uploader->client, round.exchanges, round.count);
	for (size_t i = 0; i < round.count; i++) {
		const enum verdict verdict = judge(uploader, &round, i);

		uploads[i].verdict = verdict;
		uploads[i].cells_done = verdict == VERDICT_ACCEPTED || verdict == VERDICT_REJECTED
						? round.cells[i]
						: 0;
		uploads[i].bytes = round.exchanges[i].request.body.size;
		http_request__free(&round.exchanges[i].request);
	}
	pace(uploader, &round, uploads);
	for (size_t i = 0; i < round.count; i++)
		http_response__free(&round.exchanges[i].response);
	return round.count;
}
