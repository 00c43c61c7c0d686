#include "profile/profile.h"

#include <fcntl.h>

#include "base/file.h"
#include "profile/folder.h"
#include "profile/loader.h"
#include "profile/tables.h"

static struct profile *profile__new(void)
{
	struct profile *profile = NEW(struct profile);

	profile->storage = NEW(struct profile_storage);
	tables__init(profile, &profile->storage->strings);
	return profile;
}

void profile__free(struct profile *profile)
{
	if (!profile)
		return;
	struct profile_storage *storage = profile->storage;

	loader__free(storage->follower);
	vector_for_each(source, &storage->sources)
		source__free(source);
	vector_free(&storage->sources);
	string_pool__free(&storage->strings);
	free(storage);
	tables__free(profile);
	free(profile);
}

static int load_file(const char *path, struct profile_period period, struct profile *profile)
{
	const int fd = file_open_regular(AT_FDCWD, path, 0, NULL);

	if (fd < 0)
		return source__log_failure(path, fd);
	struct loader *loader = loader__new(path, fd, period, profile, &profile->storage->strings);
	const int error = loader__read_all(loader);

	vector_push(&profile->storage->sources, loader__take_source(loader));
	loader__free(loader);
	return error ? source__log_failure(path, error) : 0;
}

int profile__load(const char *path, struct profile_period period, struct profile **profile)
{
	return profile__load_all(&path, 1, period, profile);
}

int profile__load_all(const char *const *paths, size_t count, struct profile_period period,
		      struct profile **profile)
{
	struct profile *loaded = profile__new();
	const int error = count > 1 || is_folder(*paths)
				  ? folder__load(paths, count, period, loaded)
				  : load_file(*paths, period, loaded);

	if (error) {
		profile__free(loaded);
		return error;
	}
	tables__break_cycles(loaded);
	*profile = loaded;
	return 0;
}

struct profile *profile__follow(int fd)
{
	struct profile *profile = profile__new();

	profile->storage->follower =
		loader__new("the live profile", fd, (struct profile_period){ 0 }, profile,
			    &profile->storage->strings);
	return profile;
}

int profile__catch_up(struct profile *profile, profile_visitor *visit, void *closure)
{
	struct loader *loader = profile->storage->follower;

	const int result = loader__read(loader, visit, closure);

	profile->growing = !profile->finished;
	/* An empty file is one that the writer has yet to begin. */
	if (result == FORMAT_CUT || result == FORMAT_FOREIGN)
		return 0;
	return result < 0 ? source__log_failure(loader->source.path, result) : result;
}

void profile__rename_location(struct profile *profile, uint32_t location, uint64_t function_start,
			      const struct profile_frame *frames, size_t count)
{
	struct string_pool *strings = &profile->storage->strings;
	struct profile_location *entry = &profile->locations.items[location];

	entry->function_start = function_start;
	entry->first_frame = count ? profile->frames.count : 0;
	entry->frame_count = count;
	for (size_t i = 0; i < count; i++)
		vector_push(&profile->frames,
			    (struct profile_frame){ string_pool__keep(strings, frames[i].symbol),
						    string_pool__keep(strings, frames[i].file),
						    frames[i].line });
}
