#include "runtime/dotnet/prologue.h"

#include "base/cursor.h"

enum operation {
	PUSH = 0,
	ALLOCATE_LARGE = 1,
	ALLOCATE_SMALL = 2,
	SET_FRAME = 3,
	SAVE = 4,
	SAVE_FAR = 5,
	SAVE_VECTOR = 8,
	SAVE_VECTOR_FAR = 9,
	SET_FRAME_FAR = 11,
};

enum {
	IS_CHAINED = 4 << 3,
	RBP = 5, /* As instructions and these codes number it. */
	WORD = 8,
};

bool prologue__read(struct prologue *prologue, const struct process_memory *memory,
		    uint64_t address)
{
	const size_t header = offsetof(struct prologue, codes);

	return process_memory__read(memory, address, prologue, header) &&
	       !(prologue->flags & IS_CHAINED) && prologue->code_count <= MOST_UNWIND_CODES &&
	       process_memory__read(memory, address + header, prologue->codes,
				    prologue->code_count * sizeof(*prologue->codes));
}

static bool pop(struct generated_step *step, uint64_t *value)
{
	step->caller.sp += WORD;
	return !value || frame__load(step->frame, step->caller.sp - WORD, WORD, value);
}

/* A return, or a tail call. The compiler marks those through a register with a needless REX.W. */
static bool is_exit(const uint8_t *code, uint64_t pc, uint64_t start, uint64_t end)
{
	int32_t distance;

	memcpy(&distance, code + 1, sizeof(distance));
	return code[0] == 0xc3 || (code[0] == 0xff && code[1] == 0x25) ||
	       (code[0] == 0xe9 && pc + 5 + distance - start >= end - start) ||
	       ((code[0] & 0xf8) == 0x48 && code[1] == 0xff && (code[2] & 0x38) == 0x20);
}

/* The register that the instruction pops, or -1. Only epilogues have any. */
static int popped_register(const uint8_t *code)
{
	const bool is_high = code[0] == 0x41;

	return (code[is_high] & 0xf8) == 0x58 ? is_high * 8 + (code[is_high] & 7) : -1;
}

static bool finish_epilogue(const uint8_t *code, struct generated_step *step)
{
	for (size_t at = 0; at + 1 < SNAPSHOT_CODE && popped_register(code + at) >= 0;) {
		const int number = popped_register(code + at);

		if (!pop(step, number == RBP ? &step->caller.fp : NULL))
			return false;
		at += 1 + number / 8;
	}
	return pop(step, &step->caller.pc);
}

static size_t operand_size(enum operation operation, unsigned detail)
{
	if (operation == ALLOCATE_LARGE)
		return detail ? 4 : 2;
	if (operation == SAVE || operation == SAVE_VECTOR)
		return 2;
	return operation == SAVE_FAR || operation == SAVE_VECTOR_FAR || operation == SET_FRAME_FAR
		       ? 4
		       : 0;
}

static bool undo(const struct prologue *prologue, enum operation operation, unsigned detail,
		 uint64_t operand, struct generated_step *step)
{
	switch (operation) {
	case PUSH:
		return pop(step, detail == RBP ? &step->caller.fp : NULL);
	case ALLOCATE_LARGE:
		step->caller.sp += detail ? operand : operand * WORD;
		return true;
	case ALLOCATE_SMALL:
		step->caller.sp += (detail + 1ULL) * WORD;
		return true;
	case SET_FRAME:
	case SET_FRAME_FAR:
		step->caller.sp =
			step->caller.fp -
			16 * (operation == SET_FRAME ? prologue->frame_register >> 4 : operand);
		return true;
	case SAVE:
	case SAVE_FAR:
		return detail != RBP ||
		       frame__load(step->frame,
				   step->caller.sp + (operation == SAVE ? operand * WORD : operand),
				   WORD, &step->caller.fp);
	case SAVE_VECTOR:
	case SAVE_VECTOR_FAR:
		return true;
	default:
		return frame__fail(step->frame, STACK_NO_UNWIND_DATA);
	}
}

bool prologue__undo(const struct prologue *prologue, uint64_t start, uint64_t end,
		    const uint8_t *code, struct generated_step *step)
{
	struct frame *frame = step->frame;
	struct cursor in =
		cursor__over(prologue->codes, prologue->code_count * sizeof(*prologue->codes));

	if (!frame__get(frame, frame->machine->sp, &step->caller.sp) ||
	    !frame__get(frame, frame->machine->fp, &step->caller.fp))
		return false;
	if (code && (popped_register(code) >= 0 || is_exit(code, step->pc, start, end)))
		return finish_epilogue(code, step);
	while (cursor__left(&in)) {
		const uint8_t done_at = cursor__u8(&in), what = cursor__u8(&in);
		const uint64_t operand = cursor__number(&in, operand_size(what & 15, what >> 4));

		if (done_at <= step->pc - start &&
		    !undo(prologue, what & 15, what >> 4, operand, step))
			return false;
	}
	return pop(step, &step->caller.pc);
}
