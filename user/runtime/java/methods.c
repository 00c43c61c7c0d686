#include "runtime/java/methods.h"

#include "base/text.h"

enum {
	FIRST_WITHOUT_ZERO_BYTES = 20,
	HAS_LINES = 1,
	LONG_STEP = 0xff,
	LONGEST_HEADER = 128,
	LONGEST_LINE_TABLE = 1 << 17,
	LONGEST_SYMBOL = 4096,
	USUAL_SYMBOL = 120,
	USUAL_METHOD = 512,
};

struct java_class {
	struct sighting sighting;
	uint32_t name, file;
};

/* Up to five bytes, of which each counts 64 times the one before. A low one is the last. */
uint32_t jvm__take_number(const struct jvm *jvm, struct cursor *stream)
{
	const uint32_t excluded = jvm->file.version >= FIRST_WITHOUT_ZERO_BYTES;
	uint32_t sum = 0;

	for (unsigned i = 0; i < 5; i++) {
		const uint32_t byte = cursor__u8(stream);

		sum += (byte - excluded) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

static uint32_t take_signed(const struct jvm *jvm, struct cursor *stream)
{
	const uint32_t number = jvm__take_number(jvm, stream);

	return number >> 1 ^ -(number & 1);
}

struct line_start {
	uint32_t index, line;
};

static bool take_line(const struct jvm *jvm, struct cursor *table, struct line_start *start)
{
	const uint8_t byte = cursor__u8(table);

	start->index += byte == LONG_STEP ? take_signed(jvm, table) : byte >> 3;
	start->line += byte == LONG_STEP ? take_signed(jvm, table) : byte & 7;
	return byte && !table->failed;
}

uint32_t java_method__scope(const struct java_method *method, struct jvm *jvm, uint32_t index,
			    uint32_t caller)
{
	struct cursor table = cursor__over(method->lines, method->lines_size);
	struct line_start best = { 0 };

	/* The table need not be in order. */
	for (struct line_start start = { 0 };
	     (best.index != index || !best.line) && take_line(jvm, &table, &start);)
		if (start.index <= index && start.index >= best.index)
			best = start;
	return jvm__intern_scope(jvm,
				 (struct scope){ method->name, method->file, best.line, caller });
}

/* Java writes a character beyond 16 bits as two surrogates, of three bytes each. */
static void add_modified_utf8(struct buffer *out, const uint8_t *text, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		const uint8_t *at = text + i;

		if (size - i < 6 || at[0] != 0xed || at[1] >> 4 != 0xa || at[3] != 0xed) {
			buffer__add(out, at, 1);
			continue;
		}
		text_add_character(out, 0x10000 + ((at[1] & 0xf) << 16 | (at[2] & 0x3f) << 10 |
						   (at[4] & 0xf) << 6 | (at[5] & 0x3f)));
		i += 5;
	}
}

static bool add_symbol(const struct jvm *jvm, uint64_t address, struct buffer *out)
{
	const struct vm_layout *layout = &jvm->layout;
	uint8_t bytes[LONGEST_SYMBOL];
	struct cursor symbol = cursor__over(
		bytes, process_memory__read_some(jvm->memory, address, bytes, USUAL_SYMBOL));
	const size_t length = vm_field__in(layout->symbol_length, symbol);

	cursor__seek(&symbol, layout->symbol_body.at);
	const uint8_t *text = cursor__take(&symbol, length);

	if (!length || length > sizeof(bytes) ||
	    (!text &&
	     !process_memory__read(jvm->memory, address + layout->symbol_body.at, bytes, length)))
		return false;
	add_modified_utf8(out, text ?: bytes, length);
	return !memchr(text ?: bytes, 0, length);
}

static bool add_constant(const struct jvm *jvm, uint64_t pool, uint64_t index, struct buffer *out)
{
	const uint64_t slot = pool + jvm->layout.pool_bytes + index * sizeof(uint64_t);

	return index && add_symbol(jvm,
				   process_memory__number(jvm->memory, slot, sizeof(uint64_t)) &
					   ~UINT64_C(1),
				   out);
}

/* A hidden class has an address in its name, and a lambda's a serial number: both vary by run. */
static size_t lasting_length(const char *class_name)
{
	const char *lambda = strstr(class_name, "$$Lambda"), *address = strstr(class_name, "+0x");
	const char *tail = lambda ? lambda + strlen("$$Lambda") : NULL;

	if (tail && (*tail == '$' || *tail == '+' || *tail == '/'))
		return tail - class_name;
	return address ? (size_t)(address - class_name) : strlen(class_name);
}

static bool read_class(struct jvm *jvm, uint64_t pool, struct java_class *class)
{
	const struct vm_layout *layout = &jvm->layout;
	uint8_t bytes[LONGEST_HEADER];
	const struct cursor header = cursor__over(
		bytes, process_memory__read_some(jvm->memory, pool, bytes, sizeof(bytes)));
	const uint64_t holder = vm_field__in(layout->pool_holder, header);
	AUTO(buffer__free) struct buffer name = { 0 };
	AUTO(buffer__free) struct buffer file = { 0 };

	if (!add_symbol(jvm, vm_field__read(layout->class_name, jvm->memory, holder), &name))
		return false;
	name.size = lasting_length(buffer__string(&name));
	/* Source files lie in folders that are named for their package. */
	for (size_t i = 0; i < name.size; i++) {
		if (name.bytes[i] != '/')
			continue;
		buffer__add(&file, name.bytes + file.size, i + 1 - file.size);
		name.bytes[i] = '.';
	}
	class->name = jvm__intern_string(jvm, buffer__string(&name));
	if (add_constant(jvm, pool,
			 layout->pool_source_file.size
				 ? vm_field__in(layout->pool_source_file, header)
				 : vm_field__read(layout->class_source_file, jvm->memory, holder),
			 &file))
		class->file = jvm__intern_string(jvm, buffer__string(&file));
	return true;
}

/* It may be newer than the sample, which its method's sighting then shows. */
static const struct java_class *find_class(struct jvm *jvm, uint64_t pool)
{
	struct java_class *known = table__get_pointer(&jvm->classes, pool, 0), fresh = { 0 };

	if (known && sighting__holds(&known->sighting, jvm, false))
		return known;
	if (!read_class(jvm, pool, &fresh))
		return NULL;
	if (!known) {
		known = NEW(struct java_class);
		table__put_pointer(&jvm->classes, pool, 0, known);
		jvm->bytes += 2 * sizeof(*known);
	}
	*known = fresh;
	sighting__renew(&known->sighting, jvm, false, true);
	return known;
}

static bool read_names(struct jvm *jvm, struct cursor constant, struct java_method *method)
{
	const uint64_t pool = vm_field__in(jvm->layout.constant_pool, constant);
	const struct java_class *class = find_class(jvm, pool);
	AUTO(buffer__free) struct buffer name = { 0 };

	if (!class)
		return false;
	buffer__format(&name, "%s.", string_pool__get(&jvm->strings, class->name));
	if (!add_constant(jvm, pool, vm_field__in(jvm->layout.constant_name, constant), &name))
		return false;
	method->name = jvm__intern_string(jvm, buffer__string(&name));
	method->file = class->file;
	return true;
}

/* The bytecode follows a method's constant part, and the table of lines follows that. */
static struct java_method *read_method(struct jvm *jvm, uint64_t address)
{
	const struct vm_layout *layout = &jvm->layout;
	const uint64_t start = vm_field__read(layout->method_constant, jvm->memory, address);
	uint8_t bytes[USUAL_METHOD];
	const struct cursor constant = cursor__over(
		bytes, process_memory__read_some(jvm->memory, start, bytes, sizeof(bytes)));
	const uint32_t bytecode_size = vm_field__in(layout->constant_code_size, constant);
	const uint64_t rest = vm_field__in(layout->constant_words, constant) * sizeof(uint64_t) -
			      layout->constant_bytes - bytecode_size;
	const size_t size = vm_field__in(layout->constant_flags, constant) & HAS_LINES
				    ? MIN(rest, LONGEST_LINE_TABLE)
				    : 0;
	AUTO_FREE struct java_method *method = memory_new(1, sizeof(*method) + size);

	method->bytecode = start + layout->constant_bytes;
	method->bytecode_size = bytecode_size;
	if (method->bytecode - start + bytecode_size + size <= constant.size)
		memcpy(method->lines, bytes + layout->constant_bytes + bytecode_size, size);
	else if (!process_memory__read(jvm->memory, method->bytecode + bytecode_size, method->lines,
				       size))
		return NULL;
	if (!read_names(jvm, constant, method))
		return NULL;
	struct cursor table = cursor__over(method->lines, size);

	for (struct line_start line = { 0 }; take_line(jvm, &table, &line);)
		method->lines_size = table.position;
	const size_t used = sizeof(*method) + method->lines_size;

	return memory_resize(TAKE(method), 1, used);
}

static bool are_same(const struct java_method *one, const struct java_method *other)
{
	return one->name == other->name && one->file == other->file &&
	       one->bytecode == other->bytecode && one->bytecode_size == other->bytecode_size &&
	       one->lines_size == other->lines_size &&
	       memcmp(one->lines, other->lines, one->lines_size) == 0;
}

const struct java_method *methods__find(struct jvm *jvm, uint64_t address)
{
	struct java_method *known = table__get_pointer(&jvm->methods, address, 0);

	if (known && sighting__holds(&known->sighting, jvm, false))
		return known;
	AUTO_FREE struct java_method *fresh = jvm__is_full(jvm) ? NULL : read_method(jvm, address);

	if (!fresh)
		return NULL;
	const bool is_new = !known || !are_same(known, fresh);

	if (is_new) {
		free(known);
		known = TAKE(fresh);
		table__put_pointer(&jvm->methods, address, 0, known);
		jvm->bytes += 2 * sizeof(*known) + known->lines_size;
	}
	return sighting__renew(&known->sighting, jvm, false, is_new) ? known : NULL;
}

void methods__drop(struct jvm *jvm)
{
	table_for_each(entry, &jvm->methods)
		free(table_entry__pointer(entry));
	table__free(&jvm->methods);
	table_for_each(entry, &jvm->classes)
		free(table_entry__pointer(entry));
	table__free(&jvm->classes);
}
