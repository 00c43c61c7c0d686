/*
 * What a runtime's walker builds on. For each frame it calls code__begin with the object that
 * describes the code, stamps that with whatever tells it from a later object at the same address,
 * sends the memory that names it if it is new, and adds the frame.
 *
 * The stack has little room, so a walker keeps its variables in the workspace. That also spares the
 * verifier, which does not follow values there. Functions that are not static are verified once.
 */
#pragma once

#include "bpf/user_memory.h"

enum {
	OBJECT_BYTES = 512,
	WALKER_STATE_WORDS = 56,
	KNOWN_CODE_SLOTS = 1 << 15,
	STAMPED_WORDS = 16,
	LONGEST_STRING = 512,
	SMALLEST_PAGE = 4096,
	PIECES_PER_OBJECT = 4,
	MOST_SENT_BYTES = 256 << 10, /* For one sample. */
};

struct workspace {
	uint64_t is_taken;
	uint64_t start_code, thread_pointer;
	uint64_t registers[RECORD_REGISTERS]; /* The thread's in user mode, by DWARF number. */
	uint64_t pc;
	bool is_first_thread;
	uint64_t hint; /* The walker's to set. It lasts to the thread's next sample, or may not. */
	uint64_t program; /* Its key. */
	uint64_t process; /* Differs for each address space and generation. */
	uint64_t bias;	  /* Of the runtime's file. */
	uint64_t library; /* In the loader's list, while that is searched. */
	uint32_t generation;
	uint32_t section, count; /* Places in the trailer. */
	uint32_t outcome;	 /* enum walk_outcome; it starts as WALK_BROKEN. */
	uint32_t sent_bytes;
	bool is_all_sent; /* Of the current code. */
	struct runtime_use use;
	uint64_t state[WALKER_STATE_WORDS]; /* The walker's; it starts as zeros. */
	uint8_t object[OBJECT_BYTES] __attribute__((aligned(8)));
	union trailer_entry trailer[TRAILER_ENTRIES];
	struct code_piece piece;
	uint64_t piece_bytes[MAX_CODE_PIECE / sizeof(uint64_t)];
};

/* It lies on the stack, as bpf_loop requires. */
struct runtime_walk {
	struct workspace *space;
	struct task_struct *remote; /* As for read_user. */
};

/* The keys whose memory has been sent. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_CODE_SLOTS);
	__type(key, uint32_t);
	__type(value, uint64_t);
} known_code SEC(".maps");

static __always_inline uint64_t at_most(uint64_t value, const uint64_t limit)
{
	barrier_var(value);
	if (value > limit)
		value = limit;
	barrier_var(value);
	return value;
}

/* 0 if it cannot be read. */
static __always_inline uint64_t walk__word(const struct runtime_walk *walk, uint64_t address)
{
	return read_user_word(address, walk->remote);
}

/* Makes it the object that the next three read. One that cannot be read is zeros. */
static __always_inline bool walk__read_object(const struct runtime_walk *walk, uint64_t address,
					      uint32_t size)
{
	return !read_user(walk->space->object, size % OBJECT_BYTES, address, walk->remote);
}

/* Of a string that ends with a zero; 0 if it cannot be read, or is too long. */
static __noinline uint64_t walk__string_length(const struct runtime_walk *walk, uint64_t address)
{
	uint8_t *bytes = (uint8_t *)walk->space->piece_bytes;
	const uint64_t first = at_most(SMALLEST_PAGE - address % SMALLEST_PAGE, LONGEST_STRING);

	/* The next page may not exist. */
	read_user(bytes, first, address, walk->remote);
	read_user(bytes + first, at_most(LONGEST_STRING - first, LONGEST_STRING), address + first,
		  walk->remote);
	const long size = bpf_probe_read_kernel_str(bytes + SMALLEST_PAGE, LONGEST_STRING, bytes);

	return size > 0 && size < LONGEST_STRING ? size - 1 : 0;
}

static __always_inline uint64_t object__u64(const struct workspace *space, uint32_t offset)
{
	return *(const uint64_t *)(space->object + (offset & (OBJECT_BYTES - 8)));
}

static __always_inline uint32_t object__u32(const struct workspace *space, uint32_t offset)
{
	return *(const uint32_t *)(space->object + (offset & (OBJECT_BYTES - 4)));
}

static __always_inline uint8_t object__u8(const struct workspace *space, uint32_t offset)
{
	return space->object[offset & (OBJECT_BYTES - 1)];
}

static __always_inline uint64_t mix(uint64_t digest, uint64_t word)
{
	digest = (digest ^ word) * 0x9e3779b97f4a7c15;
	return digest ^ digest >> 29;
}

static __always_inline void code__begin(struct workspace *space, uint64_t object)
{
	space->piece.object = object;
	space->piece.key = mix(space->process + space->use.digest, object);
}

static __always_inline void code__stamp(struct workspace *space, uint64_t word)
{
	space->piece.key = mix(space->piece.key, word);
}

__noinline int stamp_piece(struct workspace *space)
{
	if (!space)
		return 0;
#pragma unroll
	for (int i = 0; i < STAMPED_WORDS; i++)
		code__stamp(space, space->piece_bytes[i]);
	return 0;
}

/* With the size of some memory and its last bytes, which is where paths differ. */
static __always_inline void code__stamp_memory(const struct runtime_walk *walk, uint64_t address,
					       uint64_t size)
{
	struct workspace *space = walk->space;
	const uint64_t tail = at_most(size, STAMPED_WORDS * sizeof(uint64_t));

	code__stamp(space, size);
	__builtin_memset(space->piece_bytes, 0, STAMPED_WORDS * sizeof(uint64_t));
	read_user(space->piece_bytes, tail, address + size - tail, walk->remote);
	stamp_piece(space);
}

static __always_inline uint64_t *known_slot(uint64_t key)
{
	const uint32_t index = key >> 32 & (KNOWN_CODE_SLOTS - 1);

	return bpf_map_lookup_elem(&known_code, &index);
}

/* Ends the stamping. If true, code__send and then code__sent must follow. */
static __always_inline bool code__is_new(struct workspace *space)
{
	space->piece.key = space->piece.key << 1 | space->generation % 2;
	space->is_all_sent = true;
	const uint64_t *known = known_slot(space->piece.key);

	return known && *known != space->piece.key;
}

__noinline int send_piece(struct workspace *space, bool was_read)
{
	if (!space)
		return 0;
	const uint64_t size = sizeof(space->piece) + at_most(space->piece.size, MAX_CODE_PIECE);
	const uint64_t used = bpf_ringbuf_query(&code_ring, BPF_RB_AVAIL_DATA) + size;

	space->sent_bytes += size;
	/* A page of the runtime's own file may never be touched, and user space has the file. */
	if (!was_read)
		space->is_all_sent &= space->piece.address - space->bias < space->use.end;
	else if (space->sent_bytes > MOST_SENT_BYTES ||
		 bpf_ringbuf_output(&code_ring, &space->piece, size,
				    wakeup_flag(used, size, settings.event_ring_bytes)))
		space->is_all_sent = false;
	return 0;
}

/* Of at most MAX_CODE_PIECE bytes. */
static __always_inline void code__send(const struct runtime_walk *walk, uint64_t address,
				       uint64_t size)
{
	struct workspace *space = walk->space;

	size = at_most(size, MAX_CODE_PIECE);
	space->piece.address = address;
	space->piece.size = size;
	/* What will be refused is not worth reading: a stack may have thousands of large pieces. */
	send_piece(space, space->sent_bytes > MOST_SENT_BYTES ||
				  !read_user(space->piece_bytes, size, address, walk->remote));
}

/* `size` must be a constant. */
static __always_inline void code__send_note(struct workspace *space, const void *note,
					    const uint64_t size)
{
	__builtin_memcpy(space->piece_bytes, __builtin_assume_aligned(note, 8), size);
	space->piece.address = NOTE_ADDRESS;
	space->piece.size = size;
	send_piece(space, true);
}

/* Of at most PIECES_PER_OBJECT times as many. */
static __always_inline void code__send_large(const struct runtime_walk *walk, uint64_t address,
					     uint64_t size)
{
	for (uint64_t done = 0; done < PIECES_PER_OBJECT * MAX_CODE_PIECE && done < size;
	     done += MAX_CODE_PIECE)
		code__send(walk, address + done, size - done);
}

/* What could not be sent is tried again at its next sample. */
static __always_inline void code__sent(struct workspace *space)
{
	uint64_t *known = known_slot(space->piece.key);

	if (known)
		*known = space->piece.key * space->is_all_sent;
}

/* Of the latest code. Returns false if there is no room, which ends the walk. */
static __always_inline bool walk__add_frame(struct workspace *space, uint32_t position)
{
	uint64_t index = space->count;

	barrier_var(index);
	if (index >= TRAILER_ENTRIES) {
		space->outcome = WALK_TOO_DEEP;
		return false;
	}
	space->trailer[index].frame = (struct runtime_frame){ space->piece.key, position };
	space->count++;
	return true;
}

/* A frame that shows nothing, so that a call of the entry function has a run all the same. */
static __always_inline bool walk__add_gap(struct workspace *space)
{
	space->piece.key = 0;
	return walk__add_frame(space, 0);
}

/* Whether the latest frame still lacks its anchor. */
static __always_inline bool walk__has_open_run(const struct workspace *space)
{
	return space->count > space->section + 1 &&
	       !space->trailer[(space->count - 1) & (TRAILER_ENTRIES - 1)].frame.anchor;
}

/* Ends the run, if there is one. */
static __always_inline void walk__anchor(struct workspace *space, uint32_t anchor)
{
	if (walk__has_open_run(space))
		space->trailer[(space->count - 1) & (TRAILER_ENTRIES - 1)].frame.anchor = anchor;
}
