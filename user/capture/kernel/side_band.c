#include "capture/kernel/side_band.h"

#include <errno.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/cursor.h"

enum {
	LONGEST_RECORD = PATH_MAX + 256
};

void side_band__request_throttles(struct perf_event_attr *attributes)
{
	attributes->sample_id_all = 1;
	attributes->sample_type = PERF_SAMPLE_TIME;
	attributes->use_clockid = 1;
	attributes->clockid = CLOCK_MONOTONIC;
}

void side_band__request(struct perf_event_attr *attributes, size_t size)
{
	attributes->mmap = 1; /* mmap2 alone gives nothing. */
	attributes->mmap2 = 1;
	attributes->comm = 1;
	attributes->comm_exec = 1;
	attributes->task = 1;
	attributes->ksymbol = 1;
	side_band__request_throttles(attributes);
	attributes->read_format = PERF_FORMAT_LOST;
	attributes->watermark = 1;
	attributes->wakeup_watermark = size / 4;
}

int side_band__open(struct side_band *band, int fd, size_t size)
{
	void *pages = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (pages == MAP_FAILED)
		return -errno;
	*band = (struct side_band){
		.fd = fd, .header = pages, .size = size, .complete_until = clock_now()
	};
	return 0;
}

void side_band__close(struct side_band *band)
{
	if (band->header)
		munmap(band->header, getpagesize() + band->size);
	band->header = NULL;
}

static void add_mapping(struct cursor *body, uint64_t time, struct reorder_queue *queue)
{
	struct mapping_report report;

	report.pid = (int32_t)cursor__u32(body);
	report.tid = (int32_t)cursor__u32(body);
	report.start = cursor__u64(body);
	report.end = report.start + cursor__u64(body);
	report.offset = cursor__u64(body);
	const uint32_t major = cursor__u32(body);

	report.device = makedev(major, cursor__u32(body));
	report.inode = cursor__u64(body);
	cursor__take(body, 12); /* Generation and protection. */
	report.is_shared = cursor__u32(body) & MAP_SHARED;
	const char *path = cursor__string(body);

	if (!body->failed)
		reorder_queue__add(queue, HAPPENING_MAPPING, time, path, strlen(path))->mapping =
			report;
}

static void add_fork(struct cursor *body, uint64_t time, struct reorder_queue *queue)
{
	const uint32_t pid = cursor__u32(body);

	cursor__u32(body); /* The parent's pid. */
	if (cursor__u32(body) == pid)
		reorder_queue__add(queue, HAPPENING_FORK_MARK, time, NULL, 0)->pid = (int32_t)pid;
}

static void add_kernel_code(struct cursor *body, uint64_t time, struct reorder_queue *queue)
{
	const uint64_t start = cursor__u64(body);
	const uint32_t size = cursor__u32(body);

	cursor__u16(body); /* Its type. */
	if (cursor__u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return;
	struct happening *placed = reorder_queue__add(queue, HAPPENING_KERNEL_CODE, time, NULL, 0);

	placed->range.start = start;
	placed->range.end = start + size;
}

/* Lost records leave a gap that begins at the last one read. */
static void check_for_loss(struct side_band *band, struct reorder_queue *queue,
			   struct side_band_losses *losses)
{
	struct {
		uint64_t value, lost;
	} counts;

	if (read(band->fd, &counts, sizeof(counts)) != sizeof(counts) ||
	    counts.lost == band->lost_by_event)
		return;
	losses->records += counts.lost - band->lost_by_event;
	band->lost_by_event = counts.lost;
	reorder_queue__add(queue, HAPPENING_GAP, band->complete_until, NULL, 0)->gap_end =
		clock_now();
}

static void take_record(struct side_band *band, const struct perf_event_header *header,
			struct reorder_queue *queue, struct side_band_losses *losses)
{
	struct cursor body = cursor__over(header + 1, header->size - sizeof(*header));
	uint64_t time;

	memcpy(&time, (const char *)header + header->size - sizeof(time), sizeof(time));
	if (header->type == PERF_RECORD_MMAP2)
		add_mapping(&body, time, queue);
	else if (header->type == PERF_RECORD_FORK)
		add_fork(&body, time, queue);
	else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
		reorder_queue__add(queue, HAPPENING_EXEC_MARK, time, NULL, 0)->pid =
			(int32_t)cursor__u32(&body);
	else if (header->type == PERF_RECORD_KSYMBOL)
		add_kernel_code(&body, time, queue);
	else if (header->type == PERF_RECORD_THROTTLE)
		losses->throttles++;
	else if (header->type == PERF_RECORD_LOST)
		check_for_loss(band, queue, losses);
	band->complete_until = MAX(band->complete_until, time);
}

void side_band__drain(struct side_band *band, uint64_t now, struct reorder_queue *queue,
		      struct side_band_losses *losses)
{
	const uint8_t *data = (const uint8_t *)band->header + getpagesize();
	const uint64_t first = band->header->data_tail;
	const uint64_t head = __atomic_load_n(&band->header->data_head, __ATOMIC_ACQUIRE);
	uint64_t whole[LONGEST_RECORD / sizeof(uint64_t)];

	for (uint64_t tail = first; tail < head;) {
		const size_t offset = tail & (band->size - 1), to_end = band->size - offset;
		const struct perf_event_header *header = (const void *)(data + offset);

		tail += header->size;
		if (header->size > sizeof(whole))
			continue;
		if (header->size > to_end) {
			memcpy(mempcpy(whole, header, to_end), data, header->size - to_end);
			header = (const void *)whole;
		}
		take_record(band, header, queue, losses);
	}
	__atomic_store_n(&band->header->data_tail, head, __ATOMIC_SEQ_CST);

	/* A LOST record comes only with the next record that fits, which may be much later. */
	if (__atomic_load_n(&band->header->data_head, __ATOMIC_SEQ_CST) - first +
		    2 * sizeof(whole) >
	    band->size)
		check_for_loss(band, queue, losses);
	band->complete_until = MAX(band->complete_until, now);
}
