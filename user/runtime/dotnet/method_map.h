/*
 * What a .NET process has at an address of code, by the runtime's own maps. The structures are
 * those of the ExecutionManager and RuntimeTypeSystem data contracts in dotnet/runtime.
 */
#pragma once

#include "base/string_pool.h"
#include "runtime/dotnet/image.h"
#include "runtime/dotnet/prologue.h"

/* What differs between files of the runtime. Addresses are link-time ones. */
struct dotnet_layout {
	uint64_t globals;    /* g_dacTable, whose first entry points to the map of code. */
	uint64_t descriptor; /* Of its data contracts, from .NET 9 on. */
	uint32_t version;    /* The major one. */
	uint32_t architecture;
};

/* Set the first three, and zero the rest. */
struct method_map {
	const struct dotnet_layout *layout;
	const struct process_memory *memory;
	uint64_t bias;
	struct string_pool names;
	VECTOR(struct code_range) ranges; /* Some of those that are never freed. */
	struct block_cache *blocks;
	struct table assemblies; /* By their addresses, and by their modules'. */
	uint64_t module_base;	 /* The offset of that member, once it is known. */
	size_t bytes;		 /* Of the names and the assemblies' tables. */
};

/* Whether nothing more is found until it is freed. */
bool method_map__is_full(const struct method_map *map);

/* Leaves it empty and usable. */
void method_map__free(struct method_map *map);

/* A method's main body, or one of its exception handlers. */
struct dotnet_function {
	uint64_t start, end;
	uint64_t body;	     /* The start of the main one. */
	uint32_t name, file; /* In the map's names; 0 if they are not known. */
	bool is_stub;	     /* The runtime wrote its IL, as for a call to C. */
	bool may_be_freed;
	struct prologue prologue; /* On x86-64. */
};

enum code_finding {
	FOUND_FUNCTION,
	FOUND_STUB, /* A few instructions that end in a jump. */
	FOUND_NOTHING,
	FOUND_UNREADABLE,
};

/* It takes some dozens of system calls, so keep the function. */
enum code_finding method_map__find(struct method_map *map, uint64_t address,
				   struct dotnet_function *function);
