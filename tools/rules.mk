# `make tidy` runs clang-tidy on what changed; TIDY_SOURCES=... narrows it.

TIDY_SOURCES ?= $(SOURCES) $(wildcard tests/unit/*.c tests/fuzz/*.c tools/*/*.c tools/*/*/*.c)

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@$(CLANG) $(PROJECT_CFLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(PROJECT_CFLAGS) 2>$@.log || { cat $@.log >&2; exit 1; }
	@touch $@

.PHONY: tidy
tidy: $(TIDY_SOURCES:%.c=$(BUILD)/tidy/%.ok) ## Run clang-tidy

-include $(TIDY_SOURCES:%.c=$(BUILD)/tidy/%.d)

NODE_MODULES := build/tools/node_modules
WEB_SOURCES = $(shell find user tests tools -name '*.js' -o -name '*.mjs' -o -name '*.css')

.PHONY: eslint
eslint:
	NODE_PATH=$(abspath $(NODE_MODULES)) $(NODE_MODULES)/.bin/eslint --max-warnings 0 \
		--config tools/eslint.config.js $(WEB_SOURCES)
	$(NODE_MODULES)/.bin/prettier --log-level warn --print-width 100 --check $(WEB_SOURCES)
