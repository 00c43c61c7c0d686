PROTOC_C ?= protoc-c
PROTO_SOURCES := $(patsubst user/export/%.proto,$(BUILD)/generated/%.pb-c.c, \
	$(wildcard user/export/*.proto))
OBJECTS += $(PROTO_SOURCES:.c=.o)
EMBEDDED := $(BUILD)/generated/viewer_page.inc $(BUILD)/generated/svg_script.inc
GENERATED += $(PROTO_SOURCES:.c=.h) $(EMBEDDED)

$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: user/export/%.proto
	@mkdir -p $(@D)
	$(PROTOC_C) --proto_path=$(<D) --c_out=$(@D) $<

$(PROTO_SOURCES:.c=.o): %.o: %.c
	$(COMPILE) -c -o $@ $<

# Modules become one script: without their imports, and with the one that starts it last. Their
# top-level names must therefore differ, and a class must be in the module of the one it extends.
JOIN_MODULES := sed -e '/^import .*;$$/d' -e '/^import /,/;$$/d' -e 's/^export //'
VIEWER := user/export/viewer
VIEWER_STYLES := $(sort $(wildcard $(VIEWER)/*.css))
VIEWER_SCRIPTS := $(filter-out %/main.js,$(sort $(wildcard $(VIEWER)/*.js $(VIEWER)/*/*.js))) \
	$(VIEWER)/main.js

$(BUILD)/generated/viewer_page.html: $(VIEWER)/page.html $(VIEWER_STYLES) $(VIEWER_SCRIPTS)
	@mkdir -p $(@D)
	@{ echo '<style>' && cat $(VIEWER_STYLES) && echo '</style>'; } >$@.styles
	@{ echo '<script type="module">' && \
		$(JOIN_MODULES) $(VIEWER_SCRIPTS) && \
		echo '</script>'; } >$@.script
	sed -e '/<!-- styles -->/r $@.styles' -e '/<!-- script -->/r $@.script' $< >$@

$(BUILD)/generated/svg_script.js: $(VIEWER)/name_search.js user/export/svg_script.js
	@mkdir -p $(@D)
	$(JOIN_MODULES) $^ >$@

$(BUILD)/generated/viewer_page.inc: $(BUILD)/generated/viewer_page.html
$(BUILD)/generated/svg_script.inc: $(BUILD)/generated/svg_script.js
$(EMBEDDED):
	od -An -v -tu1 $^ | sed 's/[0-9]\+/&,/g' >$@
