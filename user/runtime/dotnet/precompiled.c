#include "runtime/dotnet/precompiled.h"

#include "base/cursor.h"

#define LARGEST_SECTION (16 * MIB)
#define UNKNOWN_METHOD UINT32_MAX

enum {
	SIGNATURE = 0x525452,
	MOST_SECTIONS = 64,
	MOST_HANDLERS = 4096,
	MOST_METHODS = 1 << 24, /* A token has no room for a higher row. */
	DEEPEST_TYPE = 64,
	BLOCK_SIZE = 16,

	SECTION_FUNCTIONS = 102,
	SECTION_METHODS = 103,
	SECTION_INSTANCES = 109,
	SECTION_COLD_PARTS = 120,

	/* What a method's signature has. */
	HAS_TYPE_ARGUMENTS = 0x04,
	HAS_SLOT = 0x08,
	HAS_REFERENCE = 0x10,
	HAS_CONSTRAINT = 0x20,
	HAS_OWNER = 0x40,
	HAS_MODULE = 0x80,
};

enum element_type {
	POINTER = 0x0f,
	REFERENCE = 0x10,
	VALUE_TYPE = 0x11,
	CLASS = 0x12,
	TYPE_VARIABLE = 0x13,
	ARRAY = 0x14,
	INSTANCE = 0x15,
	FUNCTION_POINTER = 0x1b,
	SIMPLE_ARRAY = 0x1d,
	METHOD_VARIABLE = 0x1e,
	REQUIRED_MODIFIER = 0x1f,
	OPTIONAL_MODIFIER = 0x20,
	VARIABLE_BY_TOKEN = 0x3b,
	NATIVE_VALUE_TYPE = 0x3d,
	IN_OTHER_MODULE = 0x3f,
	PINNED = 0x45,
};

/* In the image's own tables, the low bits of a number's first byte give its length. */
static uint32_t table_number(struct cursor *in)
{
	const uint8_t first = cursor__u8(in);
	const int more = __builtin_ctz(~first);

	in->failed |= more > 4;
	return more >= 4 ? cursor__u32(in) : (cursor__number(in, more) << 8 | first) >> (more + 1);
}

static int64_t signed_table_number(struct cursor *in)
{
	const size_t start = in->position;
	const uint64_t number = table_number(in);
	const uint64_t sign = 1ULL << MIN(7 * (in->position - start) - 1, (size_t)31);

	return (int64_t)(number ^ sign) - (int64_t)sign;
}

/* In signatures, the high bits do. */
static uint32_t signature_number(struct cursor *in)
{
	const uint8_t first = cursor__u8(in);
	uint32_t number = first < 0x80 ? first : first & 0x3f;

	for (int more = first < 0x80 ? 0 : first < 0xc0 ? 1 : 3; more--;)
		number = number << 8 | cursor__u8(in);
	return number;
}

static void skip_numbers(struct cursor *in)
{
	for (uint32_t count = signature_number(in); count-- && !in->failed;)
		signature_number(in);
}

static void skip_types(struct cursor *in, uint64_t count, int depth)
{
	in->failed |= depth > DEEPEST_TYPE;
	while (count-- && !in->failed)
		switch (cursor__u8(in)) {
		case IN_OTHER_MODULE:
		case REQUIRED_MODIFIER:
		case OPTIONAL_MODIFIER:
			signature_number(in);
			count++;
			break;
		case POINTER:
		case REFERENCE:
		case SIMPLE_ARRAY:
		case NATIVE_VALUE_TYPE:
		case PINNED:
			count++;
			break;
		case VALUE_TYPE:
		case CLASS:
		case TYPE_VARIABLE:
		case METHOD_VARIABLE:
		case VARIABLE_BY_TOKEN:
			signature_number(in);
			break;
		case INSTANCE:
			skip_types(in, 1, depth + 1);
			count += signature_number(in);
			break;
		case ARRAY:
			skip_types(in, 1, depth + 1);
			if (signature_number(in)) {
				skip_numbers(in); /* Sizes, */
				skip_numbers(in); /* and lower bounds. */
			}
			break;
		case FUNCTION_POINTER:
			cursor__u8(in);
			count += signature_number(in) + 1ULL;
			break;
		default:
			break;
		}
}

static bool is_defined_here(struct cursor type)
{
	uint8_t element = cursor__u8(&type);

	if (element == INSTANCE)
		element = cursor__u8(&type);
	/* The low bits of a token tell a definition from a reference. */
	return element == CLASS || element == VALUE_TYPE ? signature_number(&type) % 4 == 0
							 : element != IN_OTHER_MODULE;
}

/* Returns its row in this image's metadata; a generic method of another assembly has none. */
static uint32_t read_signature(struct cursor *in)
{
	const uint32_t flags = signature_number(in);
	bool is_here = !(flags & (HAS_SLOT | HAS_REFERENCE | HAS_MODULE));

	if (flags & HAS_MODULE)
		signature_number(in);
	if (flags & HAS_OWNER) {
		is_here &= is_defined_here(*in);
		skip_types(in, 1, 0);
	}
	const uint32_t row = signature_number(in);

	skip_types(in, flags & HAS_TYPE_ARGUMENTS ? signature_number(in) : 0, 0);
	skip_types(in, !!(flags & HAS_CONSTRAINT), 0);
	return is_here && row ? row : UNKNOWN_METHOD;
}

/* Methods that share one function leave it without a name. */
static bool add_entry_point(struct precompiled *code, struct cursor *in, uint32_t method)
{
	const uint32_t number = table_number(in);
	const size_t function = number >> (1 + number % 2);

	if (in->failed || function >= code->methods.count)
		return false;
	uint32_t *known = &code->methods.items[function];

	*known = *known && *known != method ? UNKNOWN_METHOD : method;
	return true;
}

/* A sparse array has a binary tree for each block. False if that has no such element. */
static bool seek_element(struct cursor *in, uint32_t index)
{
	for (uint32_t bit = BLOCK_SIZE / 2; bit; bit /= 2) {
		const uint64_t start = in->position;
		const uint32_t node = table_number(in);

		if (!(node & (index & bit ? 2 : 1)))
			return node == index % BLOCK_SIZE << 2;
		if (index & bit)
			cursor__seek(in, start + (node >> 2));
	}
	return true;
}

static bool add_methods(struct precompiled *code, struct cursor in)
{
	const uint32_t header = table_number(&in);
	const uint64_t blocks = in.position;
	const size_t width = 1 << (header & 3);

	in.failed |= header >> 2 > MOST_METHODS;
	for (uint32_t index = 0; index < header >> 2 && !in.failed; index++) {
		cursor__seek(&in, blocks + index / BLOCK_SIZE * width);
		cursor__seek(&in, blocks + cursor__number(&in, width));
		if (seek_element(&in, index) && !add_entry_point(code, &in, index + 1))
			return false;
	}
	return !in.failed;
}

/* Instances of generic methods are in a hash table, whose buckets follow each other. */
static bool add_instances(struct precompiled *code, struct cursor in)
{
	const uint8_t header = cursor__u8(&in);
	const size_t width = 1 << (header & 3);
	const uint64_t first = 1 + cursor__number(&in, width);
	uint64_t bytes_left = 4 * in.size; /* Entries could all point at one long signature. */

	cursor__seek(&in, 1 + (width << MIN(header >> 2, 32)));
	const uint64_t end = 1 + cursor__number(&in, width);

	for (cursor__seek(&in, first); in.position < end && !in.failed;) {
		cursor__u8(&in);
		struct cursor entry = in;
		const uint64_t start = entry.position + signed_table_number(&in);

		cursor__seek(&entry, start);
		const uint32_t method = read_signature(&entry);

		if (!add_entry_point(code, &entry, method) || entry.position - start > bytes_left)
			return false;
		bytes_left -= entry.position - start;
	}
	return !in.failed;
}

struct section {
	uint32_t type, address, size;
};

static bool add_section(struct precompiled *code, const struct image *image,
			const struct section *section,
			bool (*add)(struct precompiled *code, struct cursor in))
{
	if (!section->size || section->size > LARGEST_SECTION)
		return !section->size;
	AUTO_FREE uint8_t *bytes = memory_new(section->size, 1);

	return process_memory__read(image->memory, image->base + section->address, bytes,
				    section->size) &&
	       add(code, cursor__over(bytes, section->size));
}

static const struct section *find_section(const struct section *sections, uint32_t type)
{
	while (sections->type && sections->type != type)
		sections++;
	return sections;
}

bool precompiled__read(struct precompiled *code, const struct image *image, size_t entry_size)
{
	const uint64_t address = image->base + image->precompiled_header;
	struct section sections[MOST_SECTIONS + 1] = { 0 };
	struct {
		uint32_t signature, version, flags, section_count;
	} header;

	if (!process_memory__read(image->memory, address, &header, sizeof(header)) ||
	    header.signature != SIGNATURE || header.section_count > MOST_SECTIONS ||
	    !process_memory__read(image->memory, address + sizeof(header), sections,
				  header.section_count * sizeof(*sections)))
		return false;
	const struct section *functions = find_section(sections, SECTION_FUNCTIONS);

	/* A method's cold parts, which only an option makes, are not next to it. */
	if (functions->size > LARGEST_SECTION || find_section(sections, SECTION_COLD_PARTS)->size)
		return false;
	code->functions = image->base + functions->address;
	vector_resize(&code->methods, functions->size / entry_size);
	return add_section(code, image, find_section(sections, SECTION_METHODS), add_methods) &&
	       add_section(code, image, find_section(sections, SECTION_INSTANCES), add_instances);
}

void precompiled__free(struct precompiled *code)
{
	vector_free(&code->methods);
}

uint32_t precompiled__method(const struct precompiled *code, size_t function, size_t *first)
{
	const uint32_t *methods = code->methods.items;

	for (*first = function; !methods[*first] && *first && function - *first < MOST_HANDLERS;)
		--*first;
	return methods[*first] == UNKNOWN_METHOD ? 0 : methods[*first];
}
