# Built here, and not by the tests, since a guest has no time for a compiler.
ifneq ($(shell command -v javac),)
PROGRAMS += $(PROGRAMS_DIR)/java/Kinds.class
endif

$(PROGRAMS_DIR)/java/Kinds.class: $(wildcard tests/programs/java/*.java)
	javac --release 11 -encoding UTF-8 -XDstringConcat=inline -d $(@D) $^
