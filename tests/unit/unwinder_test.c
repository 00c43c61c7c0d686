/* Walks of made-up stacks through made-up code, for both architectures on either. */
#include <dwarf.h>

#include "base/vector.h"
#include "tests/unit/code_image.h"
#include "tests/unit/unit.h"
#include "unwind/unwinder.h"

#define LOAD_ADDRESS UINT64_C(0x7f0000010000)
#define STACK UINT64_C(0x7ffc00000000)
#define GENERATED UINT64_C(0x10000000)
#define PC(place) (LOAD_ADDRESS + IMAGE_CODE_OFFSET + (place))
#define SLOT(index) (STACK + UINT64_C(8) * (index))
#define WORDS(...) (const uint32_t[]){ __VA_ARGS__ }, sizeof((const uint32_t[]){ __VA_ARGS__ })

enum {
	RCX = 2,
	RBX = 3,
	RDI = 5,
	RBP = 6,
	RSP = 7,
	RIP = 16,
	FP = 29,
	LR = 30,
	SP = 31
};

/* Every image has an outermost function, and a function with a call in it. */
enum {
	ROOT = 0x10,
	IN_ROOT = 0x18,
	MIDDLE = 0x40,
	IN_MIDDLE = 0x48,
	LEAF = 0x100,
	FUNCTION_SIZE = 0x20
};

#define BL 0x94000000

struct scene {
	struct code_image image;
	uint64_t registers[SNAPSHOT_REGISTERS];
	uint64_t stack[2 * UNWIND_MAX_FRAMES];
	uint64_t absent_blocks;
	struct stack_snapshot snapshot;
	uint64_t mapped_from; /* The file offset that the mapping starts at. */
	enum stack_end end;
	struct large_frame large_frame;
	VECTOR(uint64_t) addresses;
};

static struct scene scene;

static bool is_x86(void)
{
	return scene.image.architecture == ARCHITECTURE_X86_64;
}

static void put_call_before(size_t place)
{
	if (is_x86())
		code_image__put(&scene.image, place - 2, BYTES(0xff, 0xd0));
	else
		code_image__put(&scene.image, place - 4, WORDS(BL));
}

static void begin_with_format(enum architecture architecture, enum image_format format)
{
	vector_free(&scene.addresses);
	memset(&scene, 0, sizeof(scene));
	scene.image.architecture = architecture;
	scene.image.format = format;
	scene.registers[is_x86() ? RSP : SP] = STACK;
	scene.snapshot = (struct stack_snapshot){ architecture, .registers = scene.registers,
						  .segments = { { STACK, sizeof(scene.stack),
								  (uint8_t *)scene.stack } } };
	put_call_before(IN_ROOT);
	put_call_before(IN_MIDDLE);
	code_image__add_function(&scene.image, ROOT, FUNCTION_SIZE,
				 BYTES(DW_CFA_undefined, is_x86() ? RIP : LR));
	/* Its frame is a frame record. */
	code_image__add_function(&scene.image, MIDDLE, FUNCTION_SIZE,
				 BYTES(DW_CFA_def_cfa_offset, 16,
				       DW_CFA_offset | (is_x86() ? RBP : FP), 2,
				       DW_CFA_offset | (is_x86() ? RIP : LR), 1));
}

static void begin(enum architecture architecture)
{
	begin_with_format(architecture, IMAGE_WITH_TABLE);
}

static void walk_from(uint64_t pc)
{
	struct mapped_file file = { MAPPED_FILE, "image", code_image__open(&scene.image),
				    .references = 1 };
	struct mapped_file generated = { MAPPED_ANONYMOUS, "", NULL, .references = 1 };
	struct map_group *group = map_group__new();
	struct unwinder *unwinder = unwinder__new();
	const uint64_t present[] = { ~scene.absent_blocks, UINT64_MAX, UINT64_MAX };

	map_group__add(group,
		       &(struct mapping){ LOAD_ADDRESS + scene.mapped_from, LOAD_ADDRESS + 0x10000,
					  scene.mapped_from, .file = &file });
	map_group__add(group,
		       &(struct mapping){ GENERATED, GENERATED + 0x1000, .file = &generated });
	scene.snapshot.pc = pc;
	scene.snapshot.segments[0].present = scene.snapshot.segments[1].present = present;
	const struct unwound_stack first = unwinder__walk(unwinder, &scene.snapshot, group, 1);
	const struct unwound_stack cached = unwinder__walk(unwinder, &scene.snapshot, group, 1);

	assert_int_equal(cached.count, first.count);
	assert_int_equal(cached.end, first.end);
	for (size_t i = 0; i < cached.count; i++)
		vector_push(&scene.addresses,
			    cached.frames[i].address -
				    (cached.frames[i].file == &file ? IMAGE_CODE : 0));
	scene.end = cached.end;
	scene.large_frame = cached.large_frame ? *cached.large_frame : (struct large_frame){ 0 };
	unwinder__free(unwinder);
	map_group__put(group);
	binary__put(file.binary);
}

#define assert_walk(pc, expected_end, ...)                                              \
	do {                                                                            \
		const uint64_t expected[] = { __VA_ARGS__ };                            \
		walk_from(pc);                                                          \
		assert_int_equal(scene.end, expected_end);                              \
		assert_int_equal(scene.addresses.count, ARRAY_SIZE(expected));          \
		assert_memory_equal(scene.addresses.items, expected, sizeof(expected)); \
	} while (0)

static void add_leaf(const uint8_t *instructions, size_t size)
{
	code_image__add_function(&scene.image, LEAF, FUNCTION_SIZE, instructions, size);
}

TEST(every_format_of_cfi_gives_the_same_frames)
{
	for (enum image_format format = IMAGE_WITH_TABLE; format <= IMAGE_DEBUG_FRAME; format++) {
		begin_with_format(ARCHITECTURE_X86_64, format);
		add_leaf(BYTES(DW_CFA_advance_loc | 4, DW_CFA_def_cfa_offset, 32,
			       DW_CFA_advance_loc | 1, DW_CFA_def_cfa_offset, 8));
		scene.stack[3] = PC(IN_MIDDLE);
		scene.stack[5] = PC(IN_ROOT);
		assert_walk(PC(LEAF + 4), STACK_WHOLE, LEAF + 4, IN_MIDDLE - 1, IN_ROOT - 1);
	}
}

TEST(a_table_of_many_pages_is_searched)
{
	for (size_t target = 0x200; target < 0x900; target += 0x1ff) {
		begin(ARCHITECTURE_X86_64);
		for (size_t place = 0x200; place < 0x900; place++)
			code_image__add_function(
				&scene.image, place, 1,
				BYTES(DW_CFA_def_cfa_offset, place == target ? 24 : 8));
		scene.stack[2] = PC(IN_ROOT);
		assert_walk(PC(target), STACK_WHOLE, target, IN_ROOT - 1);
	}
}

TEST(a_remembered_row_comes_back)
{
	begin(ARCHITECTURE_X86_64);
	add_leaf(BYTES(DW_CFA_def_cfa_offset, 24, DW_CFA_remember_state, DW_CFA_def_cfa_offset, 8,
		       DW_CFA_advance_loc1, 2, DW_CFA_restore_state));
	scene.stack[2] = PC(IN_ROOT);
	assert_walk(PC(LEAF + 2), STACK_WHOLE, LEAF + 2, IN_ROOT - 1);
}

TEST(the_plt_expression_depends_on_the_pc)
{
	for (size_t position = 10; position <= 11; position++) {
		begin(ARCHITECTURE_X86_64);
		add_leaf(BYTES(DW_CFA_def_cfa_expression, 11, DW_OP_breg7, 8, DW_OP_breg16, 0,
			       DW_OP_lit15, DW_OP_and, DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl,
			       DW_OP_plus));
		scene.stack[position == 11] = PC(IN_ROOT);
		assert_walk(PC(LEAF + position), STACK_WHOLE, LEAF + position, IN_ROOT - 1);
	}
}

TEST(a_register_saved_by_a_callee_can_hold_the_cfa)
{
	begin(ARCHITECTURE_X86_64);
	add_leaf(BYTES(DW_CFA_def_cfa_offset, 16, DW_CFA_offset | RBX, 2));
	code_image__add_function(&scene.image, 0x200, FUNCTION_SIZE,
				 BYTES(DW_CFA_def_cfa, RBX, 16));
	put_call_before(0x208);
	scene.stack[0] = SLOT(20);
	scene.stack[1] = PC(IN_MIDDLE);
	scene.stack[3] = PC(0x208);
	scene.stack[21] = PC(IN_ROOT);
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_MIDDLE - 1, 0x207, IN_ROOT - 1);
}

TEST(a_system_call_may_end_its_function)
{
	begin(ARCHITECTURE_X86_64);
	add_leaf(BYTES(DW_CFA_def_cfa_offset, 16));
	scene.stack[1] = PC(IN_ROOT);
	scene.snapshot.in_system_call = true;
	code_image__put(&scene.image, LEAF + FUNCTION_SIZE - 2, BYTES(0x0f, 0x05));
	assert_walk(PC(LEAF + FUNCTION_SIZE), STACK_WHOLE, LEAF + FUNCTION_SIZE - 1, IN_ROOT - 1);
}

TEST(a_system_call_may_have_moved_the_pc)
{
	begin(ARCHITECTURE_X86_64);
	scene.snapshot.in_system_call = true;
	assert_walk(PC(ROOT), STACK_WHOLE, ROOT);
}

TEST(a_function_that_drops_its_arguments_is_left_by_its_frame_record)
{
	begin(ARCHITECTURE_X86_64);
	/* je 1f; leave; pop %rcx; add %rbx,%rsp; push %rcx; ret; 1: call *%rax; pop %rax; ret */
	code_image__put(
		&scene.image, LEAF,
		BYTES(0x74, 7, 0xc9, 0x59, 0x48, 0x01, 0xdc, 0x51, 0xc3, 0xff, 0xd0, 0x58, 0xc3));
	scene.registers[RBP] = SLOT(4);
	scene.stack[5] = PC(IN_ROOT);
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_ROOT - 1);
}

static void assert_ends_after_middle(uint64_t return_address, enum stack_end end)
{
	scene.stack[1] = return_address;
	assert_walk(PC(MIDDLE), end, MIDDLE);
}

TEST(a_cut_stack_says_why_and_invents_nothing)
{
	begin(ARCHITECTURE_X86_64);
	assert_ends_after_middle(PC(IN_ROOT + 1), STACK_BAD_FRAME);
	begin(ARCHITECTURE_X86_64);
	assert_ends_after_middle(0x1234, STACK_UNMAPPED);
	begin(ARCHITECTURE_X86_64);
	scene.snapshot.segments[0].size = 15;
	assert_ends_after_middle(PC(IN_ROOT), STACK_COPY_LIMIT);
	begin(ARCHITECTURE_X86_64);
	scene.absent_blocks = 1;
	assert_ends_after_middle(0, STACK_MISSING_PAGE);
	begin(ARCHITECTURE_X86_64);
	assert_ends_after_middle(0, STACK_BAD_FRAME);
	begin(ARCHITECTURE_X86_64);
	assert_walk(PC(0x800), STACK_NO_UNWIND_DATA, 0x800);
	begin(ARCHITECTURE_X86_64);
	scene.snapshot.architecture = ARCHITECTURE_OTHER;
	assert_ends_after_middle(PC(IN_ROOT), STACK_32_BIT);
}

TEST(a_walk_in_circles_or_too_deep_ends)
{
	begin(ARCHITECTURE_X86_64);
	add_leaf(BYTES(DW_CFA_def_cfa, RBX, 8));
	put_call_before(LEAF + 8);
	scene.registers[RBX] = STACK;
	scene.stack[0] = PC(LEAF + 8);
	assert_walk(PC(LEAF), STACK_BAD_FRAME, LEAF, LEAF + 7);

	begin(ARCHITECTURE_X86_64);
	for (size_t i = 0; i < ARRAY_SIZE(scene.stack); i++)
		scene.stack[i] = PC(IN_MIDDLE);
	walk_from(PC(MIDDLE));
	assert_int_equal(scene.end, STACK_DEPTH_LIMIT);
	assert_int_equal(scene.addresses.count, UNWIND_MAX_FRAMES);
}

TEST(frame_records_cross_generated_code)
{
	for (enum architecture architecture = ARCHITECTURE_X86_64;
	     architecture <= ARCHITECTURE_ARM64; architecture++) {
		begin(architecture);
		/* On arm64 the record may be at the bottom of its frame. */
		const size_t middle = is_x86() ? 8 : 12;

		scene.registers[is_x86() ? RBP : FP] = SLOT(2);
		scene.stack[2] = SLOT(6);
		scene.stack[3] = GENERATED + 0x21;
		scene.stack[6] = SLOT(middle);
		scene.stack[7] = PC(IN_MIDDLE);
		scene.stack[middle + 1] = PC(IN_ROOT);
		assert_walk(GENERATED, STACK_WHOLE, GENERATED, GENERATED + 0x20, IN_MIDDLE - 1,
			    IN_ROOT - 1);
	}
}

TEST(a_generated_leaf_keeps_its_caller_before_and_after_its_frame_record)
{
	/* push %rbp; mov %rsp,%rbp; pop %rbp; ret, and the same for arm64. */
	static const uint8_t x86[2 * SNAPSHOT_CODE] = { 0x55, 0x48, 0x89, 0xe5, 0x5d, 0xc3 };
	static const uint32_t arm64[SNAPSHOT_CODE] = { 0xa9bf7bfd, 0x910003fd, 0xa8c17bfd,
						       0xd65f03c0 };
	static const size_t x86_offsets[] = { 0, 1, 4, 5 };

	for (size_t i = 0; i < 8; i++) {
		const size_t done = i % 4, pushed = done == 1 || done == 2;

		begin(i < 4 ? ARCHITECTURE_X86_64 : ARCHITECTURE_ARM64);
		const size_t middle = pushed ? 2 : is_x86();

		scene.snapshot.code =
			is_x86() ? x86 + x86_offsets[done] : (const uint8_t *)(arm64 + done);
		scene.stack[0] = SLOT(middle);
		scene.registers[is_x86() ? RBP : FP] = SLOT(done == 2 ? 0 : middle);
		*(pushed || is_x86() ? &scene.stack[pushed] : &scene.registers[LR]) = PC(IN_MIDDLE);
		scene.stack[middle + 1] = PC(IN_ROOT);
		assert_walk(GENERATED, STACK_WHOLE, GENERATED, IN_MIDDLE - 1, IN_ROOT - 1);
	}
}

TEST(a_frame_pointer_to_a_function_pointer_is_no_frame)
{
	begin(ARCHITECTURE_X86_64);
	scene.registers[RBP] = SLOT(2);
	scene.stack[3] = PC(ROOT);
	assert_walk(GENERATED, STACK_NO_UNWIND_DATA, GENERATED);
}

TEST(tracing_does_not_run_on_past_a_call_that_never_returns)
{
	begin(ARCHITECTURE_X86_64);
	/* call abort; and then the next function: push %rbx; call; pop %rbx; ret */
	code_image__put(&scene.image, LEAF, BYTES(0xff, 0xd0, 0x53, 0xff, 0xd0, 0x5b, 0xc3));
	scene.stack[0] = PC(IN_ROOT); /* Left over from some earlier call. */
	assert_walk(PC(LEAF), STACK_NO_UNWIND_DATA, LEAF);
}

static void begin_with_zeros_beneath(const uint8_t *code, size_t size)
{
	begin(ARCHITECTURE_X86_64);
	add_leaf(BYTES(DW_CFA_def_cfa_offset, 16));
	code_image__put(&scene.image, LEAF, code, size);
}

TEST(a_zero_ends_a_stack_only_where_the_instructions_would_return_through_it)
{
	/* push %rbx; pop %rbx; ret */
	begin_with_zeros_beneath(BYTES(0x53, 0x5b, 0xc3));
	assert_walk(PC(LEAF + 1), STACK_WHOLE, LEAF + 1);
	/* push %rbx; 1: jmp 1b */
	begin_with_zeros_beneath(BYTES(0x53, 0xeb, 0xfe));
	assert_walk(PC(LEAF + 1), STACK_WHOLE, LEAF + 1);
	/* The thread's stack is known to go on. */
	begin_with_zeros_beneath(BYTES(0x53, 0x5b, 0xc3));
	scene.snapshot.is_top_known = true;
	assert_walk(PC(LEAF + 1), STACK_BAD_FRAME, LEAF + 1);
	/* ud2, which tells nothing. */
	begin_with_zeros_beneath(BYTES(0x0f, 0x0b, 0x0f, 0x0b));
	assert_walk(PC(LEAF + 2), STACK_BAD_FRAME, LEAF + 2);
}

TEST(the_instructions_correct_unwind_data_that_leads_nowhere)
{
	const uint64_t words[] = { 0, 0x1234, PC(IN_ROOT + 1) };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		/* add $24,%rsp; ret */
		begin_with_zeros_beneath(BYTES(0x48, 0x83, 0xc4, 24, 0xc3));
		scene.stack[1] = words[i];
		scene.stack[3] = PC(IN_ROOT);
		assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_ROOT - 1);
	}
}

TEST(an_empty_entry_does_not_lead_to_an_old_return_address)
{
	begin(ARCHITECTURE_X86_64);
	add_leaf(BYTES(DW_CFA_nop));
	/* add $16,%rsp; ret */
	code_image__put(&scene.image, LEAF, BYTES(0x48, 0x83, 0xc4, 16, 0xc3));
	scene.stack[0] = PC(IN_MIDDLE);
	scene.stack[2] = PC(IN_ROOT);
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_ROOT - 1);
}

TEST(a_private_helper_may_be_called_out_of_line_and_keep_any_register)
{
	for (size_t realigns = 0; realigns <= 1; realigns++) {
		begin(ARCHITECTURE_X86_64);
		/* 1: ret; call 1b; call 1b; mov %rcx,%rsp or a nop; ret */
		code_image__put(&scene.image, LEAF,
				BYTES(0xc3, 0xe8, 0xfa, 0xff, 0xff, 0xff, 0xe8, 0xf5, 0xff, 0xff,
				      0xff, 0x0f, 0x1f, 0x00, 0xc3));
		if (realigns)
			code_image__put(&scene.image, LEAF + 11, BYTES(0x48, 0x89, 0xcc));
		scene.registers[RCX] = SLOT(9);
		scene.stack[0] = PC(LEAF + 6);
		scene.stack[realigns ? 9 : 1] = PC(IN_ROOT);
		assert_walk(PC(LEAF), STACK_WHOLE, LEAF, LEAF + 5, IN_ROOT - 1);
	}
}

TEST(a_jump_through_a_register_leaves_a_function_only_after_a_pop)
{
	/* ret; pop %rbx; jmp *%rax */
	begin(ARCHITECTURE_X86_64);
	code_image__put(&scene.image, LEAF, BYTES(0xc3, 0x5b, 0xff, 0xe0));
	scene.stack[1] = PC(IN_ROOT);
	assert_walk(PC(LEAF + 1), STACK_WHOLE, LEAF + 1, IN_ROOT - 1);
	/* ret; pop %rax; jmp *%rax */
	begin(ARCHITECTURE_X86_64);
	code_image__put(&scene.image, LEAF, BYTES(0xc3, 0x58, 0xff, 0xe0));
	scene.registers[0] = PC(IN_ROOT);
	assert_walk(PC(LEAF + 2), STACK_WHOLE, LEAF + 2, IN_ROOT - 1);
	/* ret; mov -8(%rsp),%rax; jmp *%rax */
	begin(ARCHITECTURE_X86_64);
	code_image__put(&scene.image, LEAF, BYTES(0xc3, 0x48, 0x8b, 0x44, 0x24, 0xf8, 0xff, 0xe0));
	scene.registers[0] = scene.stack[0] = PC(IN_ROOT);
	assert_walk(PC(LEAF + 6), STACK_NO_UNWIND_DATA, LEAF + 6);
}

TEST(a_switch_belongs_to_the_stack_that_it_is_on)
{
	begin(ARCHITECTURE_X86_64);
	/* ret; six pushes; mov %rdi,%rsp; pop %rbx; ret */
	code_image__put(&scene.image, LEAF,
			BYTES(0xc3, 0x53, 0x55, 0x41, 0x54, 0x41, 0x55, 0x41, 0x56, 0x41, 0x57,
			      0x48, 0x89, 0xfc, 0x5b, 0xc3));
	scene.stack[2] = PC(IN_MIDDLE);
	scene.stack[4] = scene.stack[21] = PC(IN_ROOT);
	scene.registers[RDI] = SLOT(20);
	assert_walk(PC(LEAF + 3), STACK_WHOLE, LEAF + 3, IN_MIDDLE - 1, IN_ROOT - 1);
}

TEST(a_stack_that_was_not_copied_is_told_from_one_that_is_too_deep)
{
	static const struct {
		uint64_t link;
		enum stack_end end;
	} cases[] = { { SLOT(100), STACK_COPY_LIMIT },
		      { 0x50000000, STACK_OTHER_STACK },
		      { 0, STACK_BAD_FRAME } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		begin(ARCHITECTURE_X86_64);
		add_leaf(BYTES(DW_CFA_def_cfa, RBX, 16));
		scene.snapshot.segments[0].size = 64;
		scene.registers[RBX] = cases[i].link;
		assert_walk(PC(LEAF), cases[i].end, LEAF);
	}
}

TEST(a_frame_pointer_that_passes_over_a_frame_cuts_the_stack)
{
	begin(ARCHITECTURE_X86_64);
	scene.registers[RBP] = SLOT(2);
	scene.stack[1] = PC(IN_MIDDLE);
	scene.stack[3] = PC(IN_ROOT);
	assert_walk(GENERATED, STACK_NO_UNWIND_DATA, GENERATED);
}

TEST(a_generated_stub_with_no_frame_keeps_its_caller)
{
	begin(ARCHITECTURE_X86_64);
	scene.registers[RSP] = SLOT(1);
	scene.registers[RBP] = SLOT(4);
	scene.stack[1] = GENERATED + 0x21;
	scene.stack[5] = PC(IN_ROOT);
	assert_walk(GENERATED, STACK_WHOLE, GENERATED, GENERATED + 0x20, IN_ROOT - 1);
}

TEST(after_clone_only_the_parent_has_a_caller)
{
	for (uint64_t result = 0; result <= 1; result++) {
		begin(ARCHITECTURE_X86_64);
		code_image__put(&scene.image, LEAF,
				BYTES(0x0f, 0x05, 0x48, 0x85, 0xc0, 0x7c, 0x18, 0x74, 0x01, 0xc3,
				      0x31, 0xed));
		scene.registers[0] = result;
		scene.stack[0] = PC(IN_ROOT);
		walk_from(PC(LEAF + 2));
		assert_int_equal(scene.end, STACK_WHOLE);
		assert_int_equal(scene.addresses.count, 1 + result);
	}
}

TEST(an_entry_is_outermost_unless_it_is_a_function)
{
	begin(ARCHITECTURE_X86_64);
	scene.image.entry = LEAF;
	/* mov %rsp,%rdi; call *%rax; jmp *%r12 */
	code_image__put(&scene.image, LEAF, BYTES(0x48, 0x89, 0xe7, 0xff, 0xd0, 0x41, 0xff, 0xe4));
	assert_walk(PC(LEAF + 3), STACK_WHOLE, LEAF + 3);

	begin(ARCHITECTURE_ARM64);
	scene.image.entry = LEAF;
	add_leaf(BYTES(DW_CFA_advance_loc | 4, DW_CFA_undefined, LR));
	/* nop; bl; br x16 */
	code_image__put(&scene.image, LEAF, WORDS(0xd503201f, BL + 0x100, 0xd61f0200));
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF);

	begin(ARCHITECTURE_X86_64);
	scene.image.entry = LEAF;
	/* push %rbx; call *%rax; pop %rbx; ret */
	code_image__put(&scene.image, LEAF, BYTES(0x53, 0xff, 0xd0, 0x5b, 0xc3));
	scene.stack[0] = PC(IN_ROOT);
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_ROOT - 1);
}

TEST(an_arm64_leaf_returns_through_its_link_register_and_signatures_are_dropped)
{
	begin(ARCHITECTURE_ARM64);
	add_leaf(BYTES(DW_CFA_AARCH64_negate_ra_state));
	scene.registers[LR] = PC(IN_MIDDLE) | UINT64_C(0x70) << 48;
	scene.stack[1] = PC(IN_ROOT) | UINT64_C(0x20) << 48;
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_MIDDLE - 1, IN_ROOT - 1);
}

TEST(a_link_register_serves_only_the_leaf)
{
	begin(ARCHITECTURE_ARM64);
	add_leaf(BYTES(DW_CFA_nop));
	put_call_before(LEAF + 8);
	scene.registers[LR] = PC(LEAF + 8);
	assert_walk(PC(LEAF), STACK_NO_UNWIND_DATA, LEAF, LEAF + 7);
}

TEST(a_saved_link_register_lies_within_its_frame)
{
	begin(ARCHITECTURE_ARM64);
	add_leaf(BYTES(DW_CFA_offset_extended_sf, LR, 0x7f));
	scene.stack[1] = PC(IN_MIDDLE);
	scene.stack[3] = PC(IN_ROOT);
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_MIDDLE - 1, IN_ROOT - 1);
}

TEST(an_arm64_signal_frame_leads_to_the_other_stack)
{
	enum {
		TRAMPOLINE = 0x200,
		SAVED = 312 / 8
	};
	const uint64_t interrupted[] = { 0, PC(IN_ROOT) };

	begin(ARCHITECTURE_ARM64);
	add_leaf(BYTES(DW_CFA_nop));
	code_image__put(&scene.image, TRAMPOLINE, WORDS(0xd2801168, 0xd4000001));
	scene.snapshot.segments[1] = (struct stack_segment){ 0x5000, sizeof(interrupted),
							     (const uint8_t *)interrupted, NULL };
	scene.registers[LR] = PC(TRAMPOLINE);
	scene.stack[SAVED + LR] = PC(IN_MIDDLE);
	scene.stack[SAVED + SP] = 0x5000;
	scene.stack[SAVED + SP + 1] = PC(LEAF);
	assert_walk(PC(LEAF + 4), STACK_WHOLE, LEAF + 4, TRAMPOLINE, LEAF, IN_MIDDLE - 1,
		    IN_ROOT - 1);
}

TEST(arm64_code_without_cfi_is_traced)
{
	for (size_t done = 0; done < 5; done++) {
		begin(ARCHITECTURE_ARM64);
		/* stp x29, x30, [sp, -16]!; mov x29, sp; bl; ldp x29, x30, [sp], 16; ret */
		code_image__put(&scene.image, LEAF,
				WORDS(0xa9bf7bfd, 0x910003fd, BL, 0xa8c17bfd, 0xd65f03c0));
		if (done == 0 || done == 4)
			scene.registers[LR] = PC(IN_ROOT);
		else
			scene.stack[1] = PC(IN_ROOT);
		assert_walk(PC(LEAF + 4 * done), STACK_WHOLE, LEAF + 4 * done, IN_ROOT - 1);
	}
}

TEST(an_arm64_boost_fiber_ends_at_its_call_of_exit)
{
	enum {
		FINISH = 0x204
	};

	begin(ARCHITECTURE_ARM64);
	add_leaf(BYTES(DW_CFA_nop));
	/* ret; mov x0, 0; bl */
	code_image__put(&scene.image, FINISH - 4, WORDS(0xd65f03c0, 0xd2800000, 0x97ffff00));
	scene.registers[LR] = PC(FINISH);
	assert_walk(PC(LEAF), STACK_WHOLE, LEAF, FINISH);
}

TEST(a_frame_record_that_was_popped_again_is_not_used)
{
	const uint32_t push_record = 0xa9bf7bfd, set_fp = 0x910003fd, pop_record = 0xa8c17bfd;
	const uint32_t nothing = 0xaa0003e0, jump = 0xd61f0220; /* mov x0, x0; br x17 */

	begin(ARCHITECTURE_ARM64);
	code_image__put(&scene.image, LEAF,
			WORDS(push_record, set_fp, BL, pop_record, nothing, jump));
	scene.registers[LR] = PC(IN_ROOT);
	assert_walk(PC(LEAF + 16), STACK_WHOLE, LEAF + 16, IN_ROOT - 1);
}

TEST(the_next_functions_frame_record_is_no_sign_of_an_arm64_functions_start)
{
	const uint32_t push_record = 0xa9bf7bfd, set_fp = 0x910003fd;

	begin(ARCHITECTURE_ARM64);
	code_image__put(&scene.image, LEAF,
			WORDS(push_record, set_fp, BL, BL, push_record, set_fp, BL));
	scene.registers[FP] = SLOT(0);
	scene.registers[LR] = PC(LEAF + 12);
	scene.stack[1] = PC(IN_ROOT);
	assert_walk(PC(LEAF + 12), STACK_WHOLE, LEAF + 12, IN_ROOT - 1);
}

TEST(the_arm64_lazy_resolver_is_right_where_its_cfi_is_not)
{
	/* nop; stp x8, x9, [sp, -208]!; bl; ldp x8, x9, [sp], 208; ldp x17, x30, [sp], 16; br x16
	 */
	static const size_t places[] = { 0, 16, 20 };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		const size_t pushed = places[i] == 20 ? 0 : 2;

		begin(ARCHITECTURE_ARM64);
		add_leaf(BYTES(DW_CFA_advance_loc | 1, DW_CFA_offset_extended_sf, LR, 0x7f));
		code_image__put(
			&scene.image, LEAF,
			WORDS(0xd503201f, 0xa9b327e8, BL, 0xa8cd27e8, 0xa8c17bf1, 0xd61f0200));
		scene.registers[LR] = scene.stack[1] = PC(IN_MIDDLE);
		scene.stack[pushed + 1] = PC(IN_ROOT);
		assert_walk(PC(LEAF + places[i]), STACK_WHOLE, LEAF + places[i], IN_MIDDLE - 1,
			    IN_ROOT - 1);
	}
}

static void begin_arm64_static_start(void)
{
	begin(ARCHITECTURE_ARM64);
	add_leaf(BYTES(DW_CFA_undefined, LR));
	/* bl __libc_start_main; bl abort; nop; b main */
	code_image__put(&scene.image, LEAF, WORDS(BL, 0x97ffff44, 0xd503201f, 0x17ffffc6));
	scene.registers[LR] = PC(IN_ROOT);
}

TEST(the_arm64_stub_that_leads_to_main_is_not_outermost)
{
	begin_arm64_static_start();
	assert_walk(PC(LEAF + 4), STACK_WHOLE, LEAF + 4);
	begin_arm64_static_start();
	assert_walk(PC(LEAF + 12), STACK_WHOLE, LEAF + 12, IN_ROOT - 1);
}

/* With 64 KiB pages a mapping starts well before its code, and absence comes in larger runs. */
TEST(the_page_size_does_not_matter)
{
	enum {
		PAGE = 64 << 10
	};

	for (uint64_t from = 0; from <= IMAGE_CODE_OFFSET; from += IMAGE_CODE_OFFSET) {
		begin(ARCHITECTURE_ARM64);
		add_leaf(BYTES(DW_CFA_def_cfa_offset, 0x80, 0x80, 4));
		scene.mapped_from = from;
		scene.absent_blocks = (1 << PAGE / SNAPSHOT_BLOCK) - 1;
		scene.registers[LR] = PC(IN_MIDDLE);
		scene.stack[PAGE / 8 + 1] = PC(IN_ROOT);
		assert_walk(PC(LEAF), STACK_WHOLE, LEAF, IN_MIDDLE - 1, IN_ROOT - 1);
	}
}

enum {
	LARGE = 0x200,
	LARGE_TOP = 2 + (256 << 10) / 8
};

/* Returns the slot of its return address, which gcc for arm64 saves at a frame's bottom. */
static size_t begin_beneath_large_frame(enum architecture architecture)
{
	begin(architecture);
	const size_t own_slot = is_x86() ? LARGE_TOP - 1 : 3;

	put_call_before(LARGE + 8);
	if (is_x86())
		code_image__add_function(&scene.image, LARGE, FUNCTION_SIZE,
					 BYTES(DW_CFA_def_cfa_offset, 0x80, 0x80, 0x10));
	else
		code_image__add_function(&scene.image, LARGE, FUNCTION_SIZE,
					 BYTES(DW_CFA_def_cfa_offset, 0x80, 0x80, 0x10,
					       DW_CFA_offset | LR, 0xff, 0xff, 0x01));
	scene.stack[1] = PC(LARGE + 8);
	scene.stack[own_slot] = PC(IN_MIDDLE);
	scene.stack[LARGE_TOP + 1] = PC(IN_ROOT);
	return own_slot;
}

static void walk_with_and_without_the_inside(enum architecture architecture)
{
	const size_t own_slot = begin_beneath_large_frame(architecture);

	assert_walk(PC(MIDDLE), STACK_WHOLE, MIDDLE, LARGE + 7, IN_MIDDLE - 1, IN_ROOT - 1);
	const struct large_frame frame = scene.large_frame;
	const struct return_slot callers[] = { { SLOT(own_slot), PC(IN_MIDDLE) },
					       { SLOT(LARGE_TOP + 1), PC(IN_ROOT) } };

	assert_int_equal(frame.bottom, SLOT(2));
	assert_int_equal(frame.callee.address, SLOT(1));
	assert_int_equal(frame.callee.value, PC(LARGE + 8));
	assert_int_equal(frame.caller_count, ARRAY_SIZE(callers));
	assert_memory_equal(frame.callers, callers, sizeof(callers));
	assert_in_range(frame.high - frame.low, 250 << 10, 256 << 10);

	begin_beneath_large_frame(architecture);
	scene.snapshot.segments[0].size = frame.low - STACK;
	scene.snapshot.segments[1] =
		(struct stack_segment){ frame.high, SLOT(LARGE_TOP + 2) - frame.high,
					(uint8_t *)scene.stack + (frame.high - STACK), NULL };
	assert_walk(PC(MIDDLE), STACK_WHOLE, MIDDLE, LARGE + 7, IN_MIDDLE - 1, IN_ROOT - 1);
}

TEST(a_stack_is_walked_as_well_without_a_large_frames_inside)
{
	walk_with_and_without_the_inside(ARCHITECTURE_X86_64);
	walk_with_and_without_the_inside(ARCHITECTURE_ARM64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_format_of_cfi_gives_the_same_frames),
		cmocka_unit_test(a_table_of_many_pages_is_searched),
		cmocka_unit_test(a_remembered_row_comes_back),
		cmocka_unit_test(the_plt_expression_depends_on_the_pc),
		cmocka_unit_test(a_register_saved_by_a_callee_can_hold_the_cfa),
		cmocka_unit_test(a_system_call_may_end_its_function),
		cmocka_unit_test(a_system_call_may_have_moved_the_pc),
		cmocka_unit_test(a_function_that_drops_its_arguments_is_left_by_its_frame_record),
		cmocka_unit_test(a_cut_stack_says_why_and_invents_nothing),
		cmocka_unit_test(a_walk_in_circles_or_too_deep_ends),
		cmocka_unit_test(frame_records_cross_generated_code),
		cmocka_unit_test(
			a_generated_leaf_keeps_its_caller_before_and_after_its_frame_record),
		cmocka_unit_test(a_frame_pointer_to_a_function_pointer_is_no_frame),
		cmocka_unit_test(tracing_does_not_run_on_past_a_call_that_never_returns),
		cmocka_unit_test(
			a_zero_ends_a_stack_only_where_the_instructions_would_return_through_it),
		cmocka_unit_test(the_instructions_correct_unwind_data_that_leads_nowhere),
		cmocka_unit_test(an_empty_entry_does_not_lead_to_an_old_return_address),
		cmocka_unit_test(a_private_helper_may_be_called_out_of_line_and_keep_any_register),
		cmocka_unit_test(a_jump_through_a_register_leaves_a_function_only_after_a_pop),
		cmocka_unit_test(a_switch_belongs_to_the_stack_that_it_is_on),
		cmocka_unit_test(a_stack_that_was_not_copied_is_told_from_one_that_is_too_deep),
		cmocka_unit_test(a_frame_pointer_that_passes_over_a_frame_cuts_the_stack),
		cmocka_unit_test(a_generated_stub_with_no_frame_keeps_its_caller),
		cmocka_unit_test(after_clone_only_the_parent_has_a_caller),
		cmocka_unit_test(an_entry_is_outermost_unless_it_is_a_function),
		cmocka_unit_test(
			an_arm64_leaf_returns_through_its_link_register_and_signatures_are_dropped),
		cmocka_unit_test(a_link_register_serves_only_the_leaf),
		cmocka_unit_test(a_saved_link_register_lies_within_its_frame),
		cmocka_unit_test(an_arm64_signal_frame_leads_to_the_other_stack),
		cmocka_unit_test(arm64_code_without_cfi_is_traced),
		cmocka_unit_test(an_arm64_boost_fiber_ends_at_its_call_of_exit),
		cmocka_unit_test(a_frame_record_that_was_popped_again_is_not_used),
		cmocka_unit_test(
			the_next_functions_frame_record_is_no_sign_of_an_arm64_functions_start),
		cmocka_unit_test(the_arm64_lazy_resolver_is_right_where_its_cfi_is_not),
		cmocka_unit_test(the_arm64_stub_that_leads_to_main_is_not_outermost),
		cmocka_unit_test(the_page_size_does_not_matter),
		cmocka_unit_test(a_stack_is_walked_as_well_without_a_large_frames_inside),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
