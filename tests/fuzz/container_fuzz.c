/* Gives one input to every reader of cgroup paths, kernel lists and runtime state. */
#include <sys/mman.h>

#include "base/file.h"
#include "container/bolt.h"
#include "container/documents.h"
#include "container/layout.h"
#include "container/mounts.h"
#include "fuzz.h"

static void read_path(const char *path)
{
	struct layout_mark mark = { 0 };
	uint32_t uid;

	while (layout_next_mark(path, &mark))
		if (mark.end > strlen(path) || !*mark.id)
			abort();
	free(layout_unit(path));
	layout_user(path, &uid);
	if (layout_match("/a/b.scope/c", path) > strlen("/a/b.scope/c"))
		abort();
}

static void read_lists(const char *text, const char *controller)
{
	AUTO(cgroup_mounts__free) struct cgroup_mounts mounts = { 0 };
	AUTO_FREE char *path = NULL;

	cgroup_mounts__parse(&mounts, text, controller);
	cgroup_membership_parse(text, controller, &path);
}

static void read_documents(const uint8_t *data, size_t size)
{
	json_auto_t *document = document_parse(data, size);
	AUTO(container__clear) struct container container = { 0 };

	document_read_docker(document, &container);
	document_read_storage(document, "web", &container);
	document_read_bundle(document, &container);
	free(document_bundle_cgroup(document));
	free(document_runc_cgroup(document, ""));
	free(document_runc_cgroup(document, "cpu"));
}

static void read_database(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("bolt", 0);
	AUTO(buffer__free) struct buffer value = { 0 };

	if (file_write_all(fd, data, size) == 0)
		bolt_get(fd, (const char *[]){ "v1", "web", "image", NULL }, &value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = string_copy_n((const char *)data, size);

	read_path(text);
	read_lists(text, "");
	read_lists(text, "cpu");
	read_documents(data, size);
	read_database(data, size);
	return 0;
}
