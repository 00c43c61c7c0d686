# Installing, and the Debian package.

PREFIX ?= /usr/local
UNIT_DIR ?= $(PREFIX)/lib/systemd/system
ZSH_DIR ?= $(PREFIX)/share/zsh/site-functions
DOC_DIR := $(PREFIX)/share/doc/bpfthr

# SOURCE:DESTINATION
DATA_FILES := $(MANUAL_DIR)/bpfthr.1:$(PREFIX)/share/man/man1/bpfthr.1 \
	$(MANUAL_DIR)/bpfthr.bash:$(PREFIX)/share/bash-completion/completions/bpfthr \
	$(MANUAL_DIR)/bpfthr.zsh:$(ZSH_DIR)/_bpfthr \
	deploy/bpfthr.service:$(UNIT_DIR)/bpfthr.service \
	deploy/sysusers.conf:$(PREFIX)/lib/sysusers.d/bpfthr.conf \
	$(foreach page,README.md $(shell find docs -type f 2>/dev/null),$(page):$(DOC_DIR)/$(page))

.PHONY: install uninstall deb
install: $(BUILD)/bpfthr $(MANUALS) ## Install under DESTDIR and PREFIX
	install -D $(BUILD)/bpfthr '$(DESTDIR)$(PREFIX)/bin/bpfthr'
	@for file in $(DATA_FILES); do \
		install -D -m 644 "$${file%%:*}" '$(DESTDIR)'"$${file#*:}" || exit; done
	sed -i 's|/usr/bin/bpfthr|$(PREFIX)/bin/bpfthr|' '$(DESTDIR)$(UNIT_DIR)/bpfthr.service'

uninstall: ## Remove what `make install` put there
	rm -f '$(DESTDIR)$(PREFIX)/bin/bpfthr'
	@for file in $(DATA_FILES); do rm -f '$(DESTDIR)'"$${file#*:}" || exit; done
	rm -rf '$(DESTDIR)$(DOC_DIR)'

# dpkg-buildpackage runs in a folder of its own, so that it leaves nothing in or beside the checkout.
DEB_DIR ?= $(BUILD)/deb
DEB_BUILD ?= $(DEB_DIR)/objects
DEB_MAINTAINER ?= The bpfthr project <bpfthr@example.org>
DEB_DATE = $(shell date -R -u -d @$${SOURCE_DATE_EPOCH:-$$(date +%s)})
DEB_BUILD_DEPENDS = $(shell awk '/^[a-z]/ { printf ", %s", $$1 }' tools/packages/build.txt)

deb: ## Build a Debian package in build/deb/
	@command -v dh >/dev/null || \
		{ echo 'cannot find dh. Run: sudo apt-get install debhelper build-essential' >&2; exit 1; }
	rm -rf $(DEB_DIR)/package && mkdir -p $(DEB_DIR)/package
	cp -r tools/packaging/debian $(DEB_DIR)/package
	sed -i 's|@VERSION@|$(VERSION)|; s|@MAINTAINER@|$(DEB_MAINTAINER)|; s|@DATE@|$(DEB_DATE)|' \
		$(DEB_DIR)/package/debian/*
	sed -i 's|@BUILD_DEPENDS@|$(DEB_BUILD_DEPENDS)|' $(DEB_DIR)/package/debian/control
	cd $(DEB_DIR)/package && MAKEFLAGS= CHECKOUT='$(CURDIR)' OBJECTS_DIR='$(DEB_BUILD)' \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean
	@ls $(DEB_DIR)/bpfthr_$(VERSION)_*.deb
