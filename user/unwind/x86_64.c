#include <Zydis/Zydis.h>
#include <string.h>

#include "base/macros.h"
#include "unwind/machine.h"

enum {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	RIP
};

enum {
	WORD = 8,
	UCONTEXT_REGISTERS = 40, /* The offset of uc_mcontext. */
};

#define RET 0xc3
#define SYSCALL 0x0f, 0x05
#define TEST_RAX_JL_JE 0x48, 0x85, 0xc0, 0x7c, ANY_BYTE, 0x74, ANY_BYTE
#define TEST_EAX_JNE 0x85, 0xc0, 0x75, ANY_BYTE
#define CLEAR_RBP 0x31, 0xed
#define ENDBR64 0xf3, 0x0f, 0x1e, 0xfa
#define MOVE_RBX_TO_RSP 0x48, 0x89, 0xdc

static const struct idiom idioms[] = {
	/* rt_sigreturn's number goes into rax or eax. */
	IDIOM(IDIOM_SIGNAL_RETURN, 0, 8, 0x48, 0xc7, 0xc0, 15, 0, 0, 0, SYSCALL),
	IDIOM(IDIOM_SIGNAL_RETURN, 0, 6, 0xb8, 15, 0, 0, 0, SYSCALL),
	/* glibc's clone and clone3, then musl's clone and the child's part of it. */
	IDIOM(IDIOM_AFTER_CLONE, 1, 7, SYSCALL, TEST_RAX_JL_JE, RET, CLEAR_RBP),
	IDIOM(IDIOM_AFTER_CLONE, 1, 4, SYSCALL, TEST_EAX_JNE, CLEAR_RBP),
	IDIOM(IDIOM_OUTERMOST, 6, 20, SYSCALL, TEST_EAX_JNE, CLEAR_RBP),
	/* glibc's __start_context, and Boost.Context's call of _exit(0). */
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, MOVE_RBX_TO_RSP),
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, ENDBR64, MOVE_RBX_TO_RSP),
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, 0x48, 0x31, 0xff, 0xe8),
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, ENDBR64, 0x48, 0x31, 0xff, 0xe8),
};

static void describe_signal_frame(struct rule *rule)
{
	static const uint8_t order[] = { R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
					 RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP };

	for (int i = 0; i < (int)ARRAY_SIZE(order); i++) {
		const struct location saved = location__memory(RSP, UCONTEXT_REGISTERS + i * WORD);

		if (order[i] == RSP)
			rule->cfa = saved;
		else if (order[i] == RIP)
			rule->return_address = saved;
		else
			rule__set(rule, order[i], saved);
	}
}

/* The length of `call *operand` from its opcode on, or 0 if these bytes are something else. */
static int computed_call_size(const uint8_t *code)
{
	const int mode = code[1] >> 6, base = code[1] & 7;

	if (code[0] != 0xff || (code[1] >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;
	const bool has_index = base == 4;
	const bool is_absolute = mode == 0 && (has_index ? code[2] & 7 : base) == 5;

	return 2 + has_index + (mode == 2 || is_absolute ? 4 : mode);
}

static bool follows_call(const uint8_t *code)
{
	for (int size = 2; size <= 7; size++)
		if (computed_call_size(code - size) == size)
			return true;
	return code[-5] == 0xe8;
}

static bool follows_system_call(const uint8_t *code)
{
	return code[-2] == 0x0f && code[-1] == 0x05;
}

/* REGISTER_NONE unless it is a whole general register. */
static unsigned number_of(ZydisRegister name)
{
	static const uint8_t numbers[] = { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI,
					   R8,	R9,  R10, R11, R12, R13, R14, R15 };

	return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
		       ? numbers[name - ZYDIS_REGISTER_RAX]
		       : REGISTER_NONE;
}

static unsigned register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
							    : REGISTER_NONE;
}

/* REGISTER_NONE unless the operand's address is a register plus a constant. */
static unsigned base_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY ||
	    operand->mem.index != ZYDIS_REGISTER_NONE ||
	    operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS)
		return REGISTER_NONE;
	return number_of(operand->mem.base);
}

static void add_pop(struct instruction *out, unsigned subject, int64_t size)
{
	if (subject != REGISTER_NONE)
		instruction__add(out, EFFECT_LOAD, subject, RSP, 0);
	if (subject != RSP)
		instruction__add(out, EFFECT_SET, RSP, RSP, size);
}

static void describe_move(const ZydisDecodedOperand *to, const ZydisDecodedOperand *from,
			  struct instruction *out)
{
	if (register_of(to) != REGISTER_NONE && register_of(from) != REGISTER_NONE)
		instruction__add(out, EFFECT_SET, register_of(to), register_of(from), 0);
	else if (register_of(to) != REGISTER_NONE && base_of(from) != REGISTER_NONE)
		instruction__add(out, EFFECT_LOAD, register_of(to), base_of(from),
				 from->mem.disp.value);
	else if (base_of(to) != REGISTER_NONE)
		instruction__add(out, EFFECT_STORE, register_of(from), base_of(to),
				 to->mem.disp.value);
}

static void describe_effects(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands,
			     struct instruction *out)
{
	const unsigned first = register_of(&operands[0]);
	const ZydisDecodedOperand *second = &operands[1];

	if (in->operand_width != 64)
		return;
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFQ:
		instruction__add(out, EFFECT_STORE,
				 in->operand_count_visible ? first : REGISTER_NONE, RSP, -WORD);
		instruction__add(out, EFFECT_SET, RSP, RSP, -WORD);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFQ:
		add_pop(out, in->operand_count_visible ? first : REGISTER_NONE, WORD);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		instruction__add(out, EFFECT_SET, RSP, RBP, 0);
		add_pop(out, RBP, WORD);
		break;
	case ZYDIS_MNEMONIC_MOV:
		describe_move(&operands[0], second, out);
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (base_of(second) != REGISTER_NONE)
			instruction__add(out, EFFECT_SET, first, base_of(second),
					 second->mem.disp.value);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		if (first != REGISTER_NONE && second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			instruction__add(out, EFFECT_SET, first, first,
					 in->mnemonic == ZYDIS_MNEMONIC_ADD ? second->imm.value.s
									    : -second->imm.value.s);
		break;
	default:
		break;
	}
}

static uint64_t written_registers(const ZydisDecodedInstruction *in,
				  const ZydisDecodedOperand *operands)
{
	uint64_t written = 0;

	for (unsigned i = 0; i < in->operand_count; i++) {
		if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		const unsigned number = number_of(ZydisRegisterGetLargestEnclosing(
			ZYDIS_MACHINE_MODE_LONG_64, operands[i].reg.value));

		if (number != REGISTER_NONE)
			written |= REGISTER_BIT(number);
	}
	return written;
}

/* The PLT's header pushes one word of the GOT, and jumps through the next to the resolver. */
static bool enters_resolver(const uint8_t *code, const ZydisDecodedInstruction *in,
			    const ZydisDecodedOperand *operand)
{
	int32_t pushed;

	memcpy(&pushed, code - sizeof(pushed), sizeof(pushed));
	return code[-6] == 0xff && code[-5] == 0x35 &&
	       (int64_t)pushed + WORD == in->length + operand->mem.disp.value;
}

static enum flow describe_jump(const uint8_t *code, const ZydisDecodedInstruction *in,
			       const ZydisDecodedOperand *operand, struct instruction *out)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return FLOW_JUMP;
	if (register_of(operand) != REGISTER_NONE) {
		instruction__add(out, EFFECT_SET, REGISTER_PC, register_of(operand), 0);
		return FLOW_REGISTER_JUMP;
	}
	/* Only a jump through the GOT is surely a tail call, and no switch. */
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_RIP)
		return FLOW_UNKNOWN;
	if (enters_resolver(code, in, operand))
		instruction__add(out, EFFECT_SET, RSP, RSP, (int64_t)2 * WORD);
	add_pop(out, REGISTER_PC, WORD);
	out->is_tail_call = true;
	return FLOW_RETURN;
}

static enum flow describe(const uint8_t *code, const ZydisDecodedInstruction *in,
			  const ZydisDecodedOperand *operands, struct instruction *out)
{
	switch (in->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		return FLOW_PADDING;
	case ZYDIS_MNEMONIC_CALL:
		return FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return describe_jump(code, in, &operands[0], out);
	case ZYDIS_MNEMONIC_RET:
		add_pop(out, REGISTER_PC,
			WORD + (in->operand_count_visible ? operands[0].imm.value.s : 0));
		return FLOW_RETURN;
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return FLOW_UNKNOWN;
	default:
		describe_effects(in, operands, out);
		out->clobbered = written_registers(in, operands);
		for (unsigned i = 0; i < out->effect_count; i++)
			if (out->effects[i].kind != EFFECT_STORE)
				out->clobbered &= ~REGISTER_BIT(out->effects[i].subject);
		return in->meta.category == ZYDIS_CATEGORY_COND_BR && out->target ? FLOW_BRANCH
										  : FLOW_NEXT;
	}
}

static bool decode(const uint8_t *code, uint64_t address, struct instruction *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	/* Zeros are the gap between two sections, although they decode. */
	if (!code[0] && (!code[1] || (!code[-1] && !code[-2]) || code[-1] == RET))
		return false;
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, CODE_MARGIN, &in, operands)))
		return false;
	*out = (struct instruction){ .size = in.length };
	if (in.raw.imm[0].is_relative)
		out->target = address + in.length + in.raw.imm[0].value.s;
	out->flow = describe(code, &in, operands, out);
	return true;
}

static uint64_t address_mask(void)
{
	return UINT64_MAX;
}

const struct machine machine_x86_64 = {
	.sp = RSP,
	.fp = RBP,
	.result = RAX,
	.link = REGISTER_NONE,
	.dwarf_pc = RIP,
	.register_count = RIP,
	.instruction_alignment = 1,
	.callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) |
			REGISTER_BIT(R13) | REGISTER_BIT(R14) | REGISTER_BIT(R15),
	.has_records_on_top = true,
	.idioms = idioms,
	.idiom_count = ARRAY_SIZE(idioms),
	.decode = decode,
	.follows_call = follows_call,
	.follows_system_call = follows_system_call,
	.describe_signal_frame = describe_signal_frame,
	.address_mask = address_mask,
};
