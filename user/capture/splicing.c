#include "capture/splicing.h"

#include <inttypes.h>

#include "capture/runtime_uses.h"
#include "runtime/placement.h"

struct placed_frame {
	size_t place; /* The native frame that runs it. */
	const struct runtime_frame *frame;
	const struct cached_file *file;
	uint64_t bias;
};

/* One stack's. */
struct splice {
	const struct stack_walk *walk;
	struct unwound_stack native;
	struct program *program;
	const struct mapped_file *read_files[4]; /* Those whose runtimes have told of the thread. */
	size_t read_count;
	size_t depth_limit; /* The place of the last frame of a walk that was cut. */
	bool has_failed;
};

void splicer__free(struct splicer *splicer)
{
	string_pool__free(&splicer->unknown_versions);
	vector_free(&splicer->unknown_counts);
	vector_free(&splicer->placed);
	vector_free(&splicer->places);
	vector_free(&splicer->native);
}

static void place_section(struct splicer *splicer, struct splice *splice,
			  const union trailer_entry *entries)
{
	const struct runtime_section *section = &entries->section;
	struct mapped_file *mapped = stack_walk__file_of(splice->walk, section);
	const struct cached_file *file = cached_file_of(mapped);

	if (!mapped || section->outcome == WALK_NO_THREAD ||
	    splice->read_count == ARRAY_SIZE(splice->read_files))
		return;
	splice->read_files[splice->read_count++] = mapped;
	if (section->outcome == WALK_BROKEN) {
		splice->has_failed = true;
		return;
	}
	const struct runtime_stack stack = { mapped, file->runtime, &entries[1].frame,
					     section->frame_count };

	vector_resize(&splicer->places, stack.count);
	(file->runtime->runtime->place ?: runtime_stack__place)(&stack, &splice->native,
								splicer->places.items);
	for (size_t i = 0; i < stack.count; i++)
		vector_push(&splicer->placed,
			    (struct placed_frame){ splicer->places.items[i], &stack.frames[i], file,
						   section->code - file->runtime->use.code });
	if (section->outcome == WALK_TOO_DEEP)
		splice->depth_limit =
			MIN(splice->depth_limit, stack.count ? *vector_last(&splicer->places) : 0);
}

static int by_place(const void *left, const void *right)
{
	const struct placed_frame *one = left, *other = right;

	return COMPARE(one->place, other->place) ?: COMPARE(one->frame, other->frame);
}

static void place_frames(struct splicer *splicer, struct splice *splice)
{
	const struct stack_record *record = splice->walk->record;
	const union trailer_entry *entries =
		(const union trailer_entry *)((const uint8_t *)record + record->trailer_offset);

	splicer->placed.count = 0;
	for (size_t i = 0; i < record->trailer_count; i += 1 + entries[i].section.frame_count)
		place_section(splicer, splice, &entries[i]);
	for (size_t i = 1; i < splicer->placed.count; i++)
		if (by_place(&splicer->placed.items[i - 1], &splicer->placed.items[i]) > 0)
			vector_sort(&splicer->placed, by_place);
}

static void count_unknown_version(struct splicer *splicer, const struct runtime_file *file)
{
	const struct runtime *runtime = file->runtime;
	AUTO_FREE char *sentence = string_format(
		"%s%s%s ran, but its functions are not shown: bpfthr reads the usual builds of %s %s.",
		runtime->title, *file->version ? " " : "", file->version, runtime->title,
		runtime->versions);
	const uint32_t id = string_pool__intern(&splicer->unknown_versions, sentence);

	vector_resize(&splicer->unknown_counts, splicer->unknown_versions.strings.count);
	splicer->unknown_counts.items[id - 1]++;
}

static bool was_read(const struct splice *splice, const struct mapped_file *file)
{
	for (size_t i = 0; i < splice->read_count; i++)
		if (splice->read_files[i] == file)
			return true;
	return false;
}

/* Finds a runtime that the native frames show at work, but that has told nothing. */
static void look_for_silent_runtime(struct splicer *splicer, struct splice *splice)
{
	for (size_t i = 0; i < splice->native.count; i++) {
		const struct unwound_frame *frame = &splice->native.frames[i];
		const struct runtime_file *runtime =
			frame->file ? cached_file_of(frame->file)->runtime : NULL;

		if (!runtime || was_read(splice, frame->file))
			continue;
		if (!runtime->is_readable && runtime_file__owns(runtime, frame->address)) {
			count_unknown_version(splicer, runtime);
			return;
		}
		if (runtime->entry.start <= frame->address && frame->address < runtime->entry.end) {
			splice->has_failed = true;
			runtime_uses__add(splicer->bpf_side, splice->program, frame->file);
			return;
		}
	}
}

static bool is_generated(const struct unwound_frame *frame)
{
	return frame->file && frame->file->kind == MAPPED_ANONYMOUS;
}

/*
 * `before` and `after` are the nearest language frames, if any. Generated code that runs such
 * frames is those functions, and that next to it is their runtime's, like Python's stubs for perf.
 */
static void add_native(struct splicer *splicer, struct splice *splice, size_t index,
		       const struct placed_frame *before, const struct placed_frame *after,
		       struct location_list *stack)
{
	const struct unwound_frame *frame = &splice->native.frames[index];
	const struct placed_frame *beside = before && before->place + 1 >= index ? before
					    : after && after->place == index + 1 ? after
										 : NULL;

	if (frame->code.kind)
		splice->has_failed |= !language_locations__add_stepped(
			splicer->languages, splice->walk->stepped, &frame->code, stack);
	else if (!is_generated(frame) || !beside)
		vector_push(stack, splicer->native.items[index]);
	else if (beside->place != index)
		vector_push(stack,
			    generated_names__locate(splicer->generated, splice->program,
						    frame->address, splice->walk->record->time,
						    beside->file->runtime->runtime->language));
}

static void merge(struct splicer *splicer, struct splice *splice, struct location_list *stack)
{
	const struct placed_frame *first = splicer->placed.items, *next = first;
	const struct placed_frame *end = first ? first + splicer->placed.count : NULL;

	stack->count -= splice->native.count;
	vector_resize(&splicer->native, splice->native.count);
	memcpy(splicer->native.items, stack->items + stack->count,
	       splice->native.count * sizeof(*stack->items));
	for (size_t i = 0;; i++) {
		for (; next < end && next->place == i; next++)
			language_locations__add(
				splicer->languages, splice->program, next->file->runtime,
				(struct code_memory){ .binary = next->file->mapped.binary,
						      .bias = next->bias },
				next->frame, stack);
		if (i == splice->native.count || i == splice->depth_limit)
			return;
		add_native(splicer, splice, i, next > first ? next - 1 : NULL,
			   next < end ? next : NULL, stack);
	}
}

enum stack_end splicer__splice(struct splicer *splicer, const struct stack_walk *walk,
			       struct program *program, enum stack_end end,
			       struct location_list *stack)
{
	struct splice splice = {
		.walk = walk,
		.native = { .frames = walk->frames,
			    .count = walk->depth,
			    .end = walk->end,
			    .outermost_sp = walk->outermost_sp },
		.program = program,
		.depth_limit = SIZE_MAX,
	};

	place_frames(splicer, &splice);
	look_for_silent_runtime(splicer, &splice);
	if (splicer->placed.count || walk->stepped)
		merge(splicer, &splice, stack);
	if (splice.depth_limit != SIZE_MAX)
		return STACK_DEPTH_LIMIT;
	return splice.has_failed && end == STACK_WHOLE ? STACK_RUNTIME_UNREAD : end;
}

void splicer__end_file(struct splicer *splicer)
{
	const struct output_file *file = splicer->languages->file;

	for (size_t i = 0; i < splicer->unknown_counts.count; i++) {
		const char *sentence = string_pool__get(&splicer->unknown_versions, i + 1);
		AUTO_FREE char *note =
			string_format("%s Stacks with only its native frames: %" PRIu64 ".",
				      sentence, splicer->unknown_counts.items[i]);

		profile_writer__add_note(file->writer, note);
		string_pool__intern(file->advice, sentence);
	}
	string_pool__free(&splicer->unknown_versions);
	vector_free(&splicer->unknown_counts);
}
