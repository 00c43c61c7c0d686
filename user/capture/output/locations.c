#include "capture/output/locations.h"

#include "capture/files/file_cache.h"

void locations__free(struct locations *locations)
{
	table__free(&locations->modules);
	table__free(&locations->user);
	table__free(&locations->kernel);
}

/* A file that is opened again, or in another container, is the same module. */
static uint32_t intern_module(struct locations *locations, enum module_kind kind, const char *path,
			      const struct binary *binary, const char *language)
{
	const struct binary_identity contents =
		binary ? binary__identity(binary) : (struct binary_identity){ { kind } };
	uint64_t *id = table__slot(&locations->modules, contents.words[0] + !!*language,
				   contents.words[1] ^ hash_bytes(path, strlen(path)));

	if (!*id)
		*id = profile_writer__add_module(
			locations->file->writer,
			&(struct profile_module){
				kind, path, binary ? binary__build_id(binary) : "", language });
	return *id;
}

static bool is_machinery(const struct cached_file *file, uint64_t address)
{
	return file->runtime && runtime_file__owns(file->runtime, address);
}

static uint32_t module_of(struct locations *locations, const struct unwound_frame *frame)
{
	struct mapped_file *mapped = frame->file;

	if (!mapped)
		return intern_module(locations, MODULE_UNKNOWN, "", NULL, "");
	struct cached_file *file = cached_file_of(mapped);
	const bool is_own = is_machinery(file, frame->address);

	if (file->output.epoch != locations->file->epoch)
		file->output = (__typeof__(file->output)){ .epoch = locations->file->epoch };
	if (!file->output.modules[is_own])
		file->output.modules[is_own] = intern_module(
			locations, mapped->kind == MAPPED_VDSO ? MODULE_VDSO : MODULE_FILE,
			mapped->path, mapped->binary,
			is_own ? file->runtime->runtime->language : "");
	return file->output.modules[is_own];
}

/* An executable is mapped before the exec event tells whose it is. */
static struct origin origin_of(struct mapped_file *file, const struct program *program)
{
	struct origin origin = cached_file_of(file)->origin;

	if (origin.uid == (uid_t)-1) {
		origin.uid = program->uid;
		origin.gid = program->gid;
	}
	return origin;
}

uint32_t locations__find(const struct locations *locations, const struct unwound_frame *frame)
{
	if (!frame->file || frame->file->kind == MAPPED_ANONYMOUS)
		return 0;
	const struct cached_file *file = cached_file_of(frame->file);

	return file->output.epoch == locations->file->epoch
		       ? table__get(&locations->user,
				    file->output.modules[is_machinery(file, frame->address)],
				    frame->address)
		       : 0;
}

uint32_t locations__of_frame(struct locations *locations, const struct unwound_frame *frame,
			     const struct program *program)
{
	const uint32_t module = module_of(locations, frame);
	uint64_t *id = table__slot(&locations->user, module, frame->address);

	if (*id)
		return *id;
	*id = profile_writer__add_location(locations->file->writer, module, frame->address);
	if (frame->file && frame->file->binary)
		namer__request(locations->namer, &(struct name_request){
							 .writer = locations->file->writer,
							 .location = *id,
							 .binary = frame->file->binary,
							 .address = frame->address,
							 .path = frame->file->path,
							 .origin = origin_of(frame->file, program),
						 });
	return *id;
}

uint32_t locations__of_kernel_symbol(struct locations *locations,
				     const struct kernel_symbol *symbol)
{
	struct profile_writer *writer = locations->file->writer;
	uint64_t *id = table__slot(&locations->kernel, (uintptr_t)symbol->name,
				   (uintptr_t)symbol->module ^ (uint64_t)symbol->offset << 48);

	if (*id)
		return *id;
	*id = profile_writer__add_location(
		writer, intern_module(locations, MODULE_KERNEL, symbol->module, NULL, ""),
		symbol->offset);
	if (*symbol->name)
		profile_writer__name_location(writer, *id, 0,
					      &(struct profile_frame){ .symbol = symbol->name }, 1);
	return *id;
}
