/* The dynamic symbols of a file without section headers, found as the loader finds them. */
#pragma once

#include "binary/elf_layout.h"

/* Gives a layout that has no sections a .dynsym and a .dynstr, if its dynamic segment has them. */
void elf_layout__add_dynamic_tables(struct elf_layout *layout, int fd);
