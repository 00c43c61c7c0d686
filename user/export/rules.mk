PROTOC_C ?= protoc-c
PROTO_SOURCES := $(patsubst user/export/%.proto,$(BUILD)/generated/%.pb-c.c, \
	$(wildcard user/export/*.proto))
OBJECTS += $(PROTO_SOURCES:.c=.o)
GENERATED += $(PROTO_SOURCES:.c=.h) $(BUILD)/generated/viewer_page.inc

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/export/%.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PROTO_SOURCES:.c=.o): %.o: %.c
	$(COMPILE) -c -o $@ $<

# The viewer's modules become one script: without their imports, and with main.js last. Their
# top-level names must therefore differ.
VIEWER := user/export/viewer
VIEWER_STYLES := $(sort $(wildcard $(VIEWER)/*.css))
VIEWER_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard $(VIEWER)/*.js))) $(VIEWER)/main.js

$(BUILD)/generated/viewer_page.html: $(VIEWER)/page.html $(VIEWER_STYLES) $(VIEWER_SCRIPTS)
	@mkdir -p $(@D)
	@{ echo '<style>' && cat $(VIEWER_STYLES) && echo '</style>'; } >$@.styles
	@{ echo '<script type="module">' && \
		sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' $(VIEWER_SCRIPTS) && \
		echo '</script>'; } >$@.script
	sed -e '/<!-- styles -->/r $@.styles' -e '/<!-- script -->/r $@.script' $< >$@

$(BUILD)/generated/viewer_page.inc: $(BUILD)/generated/viewer_page.html
	od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@
