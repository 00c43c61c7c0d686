#include "export/formats.h"

#include <strings.h>

/* The first extension that fits wins, so ".otlp.pb" comes before ".pb". */
static const struct export_format formats[] = {
	{ "folded", { ".folded", ".collapsed" }, .write = export_folded },
	{ "otlp",
	  { ".otlp", ".otlp.pb" },
	  export_otlp,
	  .binary = true,
	  .keeps_events_apart = true },
	{ "pprof", { ".pprof", ".pprof.gz", ".pb.gz", ".pb" }, export_pprof, .binary = true },
	{ "firefox", { ".firefox", ".firefox.json" }, .write = export_firefox },
	{ "speedscope", { ".json", ".speedscope" }, .write = export_speedscope },
	{ "perf-script", { ".perf", ".perf-script" }, .write = export_perf_script },
	{ "svg", { ".svg" }, .write = export_svg },
	{ "html", { ".html", ".htm" }, export_html, .keeps_events_apart = true },
};

const struct export_format *export_format__named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcmp(formats[i].name, name) == 0)
			return &formats[i];
	}
	return NULL;
}

static bool has_extension(const char *path, const char *extension)
{
	return strlen(path) >= strlen(extension) &&
	       strcasecmp(path + strlen(path) - strlen(extension), extension) == 0;
}

const struct export_format *export_format__of_path(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		for (const char *const *extension = formats[i].extensions; *extension;
		     extension++) {
			if (has_extension(path, *extension))
				return &formats[i];
		}
	}
	return NULL;
}
