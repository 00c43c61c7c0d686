#include "runtime/java/jvm.h"

#include "base/clock.h"

#define MOST_BYTES (32 * MIB)

enum {
	MOST_HEAPS = 8,
	LARGEST_SHIFT = 16,
	FIRST_WITHOUT_SWEEPER = 20,
	ENTRY_BYTES = 64, /* About what a table takes for one. */
};

static bool read_heaps(struct jvm *jvm)
{
	const struct vm_layout *layout = &jvm->layout;
	const struct process_memory *memory = jvm->memory;
	const uint64_t array = vm_field__read(layout->code_heaps, memory, 0);
	const uint64_t items = vm_field__read(layout->array_data, memory, array);
	const uint64_t count = vm_field__read(layout->array_length, memory, array);

	for (size_t i = 0; i < MIN(count, MOST_HEAPS); i++) {
		const uint64_t heap = process_memory__number(memory, items + i * sizeof(uint64_t),
							     sizeof(uint64_t));
		const uint64_t space = heap + layout->heap_memory.at;

		vector_push(&jvm->heaps,
			    (struct code_heap){ vm_field__read(layout->space_low, memory, space),
						vm_field__read(layout->space_high, memory, space),
						vm_field__read(layout->space_low, memory,
							       heap + layout->heap_segmap.at),
						vm_field__read(layout->heap_shift, memory, heap) });
		if (vector_last(&jvm->heaps)->shift - 1 >= LARGEST_SHIFT)
			return false;
	}
	return count;
}

/* The tables and the heaps are ready before any generated code runs. */
static bool read_tables(struct jvm *jvm)
{
	const struct jvm_file *file = &jvm->file;

	/* Shenandoah does not count its concurrent collections. */
	jvm->counts_eras =
		file->has_symbols && (file->sweeps || file->version >= FIRST_WITHOUT_SWEEPER) &&
		!(file->uses_shenandoah &&
		  process_memory__number(jvm->memory, file->uses_shenandoah + jvm->bias, 1));
	return vm_layout__read(&jvm->layout, jvm->memory, file, jvm->bias) && read_heaps(jvm);
}

/* The count of full collections follows that of all. */
static void follow_start(struct jvm *jvm)
{
	const struct vm_layout *layout = &jvm->layout;
	const uint64_t heap = vm_field__read(layout->java_heap, jvm->memory, 0);

	jvm->call_stub_return = vm_field__read(layout->call_stub_return, jvm->memory, 0);
	if (heap)
		jvm->collections_address = heap + layout->total_collections.at + sizeof(uint32_t);
}

static bool read_count(const struct jvm *jvm, uint64_t address, uint32_t *count)
{
	return !address || process_memory__read(jvm->memory, address, count, sizeof(*count));
}

static bool read_era(struct jvm *jvm, bool with_sweeps)
{
	return read_count(jvm, jvm->collections_address, &jvm->latest.collections) &&
	       read_count(jvm, with_sweeps && jvm->file.sweeps ? jvm->file.sweeps + jvm->bias : 0,
			  &jvm->latest.sweeps);
}

bool jvm__begin_step(struct jvm *jvm, const struct generated_step *step)
{
	const uint32_t *watched = step->frame->snapshot->watched;

	if (!jvm->is_tried)
		jvm->is_readable = read_tables(jvm);
	jvm->is_tried = true;
	if (!jvm->is_readable)
		return false;
	if (!jvm->collections_address)
		follow_start(jvm);
	/* BPF is told of the counts only after a JVM's first samples. */
	if (!watched && jvm->latest_at < step->time) {
		jvm->latest_at = clock_now();
		read_era(jvm, true);
	}
	jvm->sampled = watched ? (struct era){ watched[0], watched[1] } : jvm->latest;
	jvm->time = step->time;
	jvm->kept_since = jvm->kept_since ?: step->time;
	return true;
}

static bool are_close(struct era one, struct era other, bool is_code)
{
	return one.collections == other.collections &&
	       (!is_code || one.sweeps - other.sweeps + 1 <= 2);
}

bool jvm__is_full(const struct jvm *jvm)
{
	return jvm->bytes > MOST_BYTES;
}

bool sighting__holds(const struct sighting *sighting, const struct jvm *jvm, bool is_code)
{
	return sighting->proven_at > (jvm->counts_eras ? 0 : jvm->time) &&
	       are_close(sighting->proven, jvm->sampled, is_code);
}

bool sighting__renew(struct sighting *sighting, struct jvm *jvm, bool is_code, bool is_new)
{
	const bool spans_sample = !is_new &&
				  sighting->first.collections <= jvm->sampled.collections &&
				  (!is_code || sighting->first.sweeps <= jvm->sampled.sweeps);
	const bool is_proven = spans_sample || (read_era(jvm, is_code) &&
						are_close(jvm->latest, jvm->sampled, is_code));

	if (is_new)
		*sighting = (struct sighting){ .first = jvm->latest };
	if (is_proven) {
		sighting->proven = jvm->sampled;
		sighting->proven_at = clock_now();
	}
	return is_proven;
}

uint32_t jvm__intern_string(struct jvm *jvm, const char *text)
{
	const size_t count = jvm->strings.strings.count;
	const uint32_t id = string_pool__intern(&jvm->strings, text);

	jvm->bytes += id > count ? ENTRY_BYTES + strlen(text) : 0;
	return id;
}

uint32_t jvm__intern_scope(struct jvm *jvm, struct scope scope)
{
	uint64_t *number = table__slot(&jvm->scope_numbers, (uint64_t)scope.name << 32 | scope.file,
				       (uint64_t)scope.line << 32 | scope.caller);

	if (!*number) {
		vector_push(&jvm->scopes, scope);
		*number = jvm->scopes.count;
		jvm->bytes += ENTRY_BYTES;
	}
	return *number;
}
