# Mono's compiler is far smaller than the SDK, and .NET runs what it makes.
ifneq ($(shell command -v mcs),)
PROGRAMS += $(PROGRAMS_DIR)/dotnet/Kinds.exe $(PROGRAMS_DIR)/mixed/Work.exe
endif

$(PROGRAMS_DIR)/%.exe: tests/programs/%.cs tests/programs/dotnet/runtimeconfig.json
	install -D -m 644 $(word 2,$^) $(@:.exe=.runtimeconfig.json)
	mcs -optimize -unsafe -out:$@ $<
