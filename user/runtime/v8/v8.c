/* V8 in Node.js: knowing its file. */
#include <elf.h>
#include <stdio.h>

#include "base/text.h"
#include "runtime/runtime.h"
#include "runtime/v8/layouts.h"
#include "runtime/v8/naming.h"

#define VERSION_SYMBOL(part) "_ZN2v88internal7Version6" #part "_E"
#define ISOLATE_SYMBOL "_ZN2v88internal18g_current_isolate_E"
#define SIZES_SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"

enum {
	STORAGE_WORDS = 96, /* To try, if no symbol tells which is the isolate's. */
};

_Static_assert(sizeof(struct v8_layout) <= sizeof(uint64_t) * RUNTIME_LAYOUT_WORDS,
	       "BPF must be given all of it");

/* The libraries that Node's file may also hold, such as OpenSSL and libuv, are not its own. */
static bool is_of_node(const char *name)
{
	if (!text_starts_with(name, "_Z"))
		return text_starts_with(name, "Builtins_") || text_starts_with(name, "napi_") ||
		       text_starts_with(name, "node_") || strstr(name, "PushAllRegisters");
	return strstr(name, "2v8") || strstr(name, "4node") || strstr(name, "5cppgc") ||
	       strstr(name, "4heap4base") || strstr(name, "6v8impl") ||
	       text_starts_with(name, "_ZNSt") || text_starts_with(name, "_ZSt");
}

/* It ends a visit at the first global symbol, as reading all of their names is slow. */
static bool take_symbol(const char *name, const struct elf_symbol *symbol, void *closure)
{
	struct runtime_file *file = closure;
	struct v8_layout *layout = (struct v8_layout *)file->use.layout;

	if (strcmp(name, ISOLATE_SYMBOL) == 0) {
		layout->storage_isolate = symbol->address;
		layout->storage_words = 1;
	} else if (strcmp(name, SIZES_SYMBOL) == 0) {
		layout->bytecode_sizes = symbol->address;
		layout->bytecode_count = symbol->size;
	} else if (strcmp(name, "Builtins_JSEntry") == 0) {
		file->entry.start = symbol->address;
	} else if (strcmp(name, "Builtins_JSRunMicrotasksEntry") == 0) {
		file->entry.end = symbol->address + symbol->size;
	}
	return symbol->binding != STB_LOCAL;
}

/* A stripped file has only the API's way into JavaScript, which has changed once. */
static struct address_range exported_entry(const struct exports *exports)
{
	struct elf_symbol call = { 0 };

	if (!exports__find(
		    exports,
		    "_ZN2v88Function4CallEPNS_7IsolateENS_5LocalINS_7ContextEEENS3_INS_5ValueEEEiPS7_",
		    &call))
		exports__find(exports,
			      "_ZN2v88Function4CallENS_5LocalINS_7ContextEEENS1_INS_5ValueEEEiPS5_",
			      &call);
	return (struct address_range){ call.address, call.address + call.size };
}

static bool recognize(const struct exports *exports, struct runtime_file *file)
{
	struct v8_layout *layout = (struct v8_layout *)file->use.layout;
	const int32_t major = v8_constant(exports, VERSION_SYMBOL(major));
	struct elf_symbol symbol;

	if (major <= 0 || !exports__find(exports, "node_module_register", &symbol))
		return false;
	const int32_t minor = v8_constant(exports, VERSION_SYMBOL(minor));

	snprintf(file->version, sizeof(file->version), "with V8 %d.%d", major, minor);
	file->is_readable = v8_layout__find(layout, exports, major, minor);
	if (!file->is_readable)
		return true;
	layout->storage_words = STORAGE_WORDS;
	visit_defined_symbols(exports->binary, take_symbol, file);
	if (exports__find(exports, ISOLATE_SYMBOL, &symbol))
		take_symbol(ISOLATE_SYMBOL, &symbol, file);
	if (exports__find(exports, SIZES_SYMBOL, &symbol))
		take_symbol(SIZES_SYMBOL, &symbol, file);
	/* The three builtins by which C++ calls JavaScript lie together. */
	if (!file->entry.start || file->entry.end <= file->entry.start)
		file->entry = exported_entry(exports);
	file->is_own = is_of_node;
	return true;
}

const struct runtime v8_runtime = {
	.language = "javascript",
	.title = "Node.js",
	.program = "node",
	.versions = "20, 22, 24 and 26",
	.recognize = recognize,
	.name = v8_name,
};
