#include <dlfcn.h>
#include <limits.h>
#include <string.h>
#include <sys/wait.h>

#include "history.h"

#define QUOTE_WORD(word) #word
#define QUOTE(word) QUOTE_WORD(word)

static const char *own_path;

OWN_FRAME void work(double milliseconds)
{
	WITNESS();
	witness_spin(milliseconds);
}

int other_twin(void)
{
	return strcmp(QUOTE(TWIN), "east") == 0;
}

static const char *beside_this_program(int twin, const char *suffix)
{
	static __thread char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*s/%s%s", (int)(strrchr(own_path, '/') - own_path),
		 own_path, twin % 2 ? "west" : "east", suffix);
	return path;
}

const char *twin_program(int twin)
{
	return beside_this_program(twin, "");
}

const char *twin_plugin(int twin)
{
	return beside_this_program(twin, ".so");
}

void become(int twin, const char *history, long argument)
{
	const char *path = twin_program(twin);
	char number[24];

	snprintf(number, sizeof(number), "%ld", argument);
	execl(path, path, history, number, NULL);
	perror(path);
	_exit(EXIT_FAILURE);
}

pthread_t start_thread_in(void *(*function)(void *), const void *argument)
{
	pthread_attr_t attributes;
	pthread_t thread;

	CHECK(pthread_attr_init(&attributes) == 0);
	CHECK(pthread_attr_setstacksize(&attributes, 256 << 10) == 0);
	CHECK(pthread_create(&thread, &attributes, function, (void *)argument) == 0);
	return thread;
}

void join_thread(pthread_t thread)
{
	CHECK(pthread_join(thread, NULL) == 0);
}

void reap(pid_t child)
{
	int status;

	CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

void *open_plugin(int twin)
{
	void *plugin = dlopen(twin_plugin(twin), RTLD_NOW);

	CHECK(plugin);
	return plugin;
}

void run_plugin(void *plugin, double milliseconds)
{
	void (*run)(double) = dlsym(plugin, "plugin_run");

	run(milliseconds);
}

void visit_plugin(int twin, double milliseconds)
{
	void *plugin = open_plugin(twin);

	run_plugin(plugin, milliseconds);
	CHECK(dlclose(plugin) == 0);
}

HISTORY(busy)
{
	WITNESS();
	work(strtod(argument, NULL));
}

/* glibc passes a constructor the arguments of main. */
static __attribute__((constructor)) OWN_FRAME void construct(int argc, char **argv)
{
	WITNESS();
	if (argc > 1 && strcmp(argv[1], "busy_before_main") == 0)
		work(100);
}

HISTORY(busy_before_main)
{
}

int main(int argc, char **argv)
{
	void (*history)(const char *) = argc > 1 ? dlsym(RTLD_DEFAULT, argv[1]) : NULL;

	CHECK(history);
	own_path = argv[0];
	history(argc > 2 ? argv[2] : "0");
	return 0;
}
