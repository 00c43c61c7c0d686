# Zydis, the x86 decoder, has no pkg-config file.
PROJECT_LIBS += -lZydis
