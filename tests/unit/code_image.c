#include "tests/unit/code_image.h"

#include <dwarf.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
	TABLE_OFFSET = IMAGE_CODE_OFFSET + IMAGE_CODE_SIZE,
	FRAMES_OFFSET = TABLE_OFFSET + 0x4000,
};

static const char section_names[] = "\0.eh_frame\0.debug_frame";

void code_image__put(struct code_image *image, size_t place, const void *code, size_t size)
{
	memcpy(image->code + place, code, size);
}

static void add_entry(struct buffer *out, uint32_t id, struct buffer *body)
{
	buffer__add_number(out, sizeof(id) + body->size, 4);
	buffer__add_number(out, id, sizeof(id));
	buffer__add(out, body->bytes, body->size);
	buffer__free(body);
}

static void add_cie(struct code_image *image)
{
	const bool is_debug = image->format == IMAGE_DEBUG_FRAME;
	const bool is_x86 = image->architecture == ARCHITECTURE_X86_64;
	struct buffer body = { 0 };

	buffer__add_string(&body, is_debug ? "\1" : "\1zR");
	buffer__add(&body, BYTES(0, 1, 0x78, is_x86 ? 16 : 30));
	if (!is_debug)
		buffer__add(&body, BYTES(1, DW_EH_PE_pcrel | DW_EH_PE_sdata4));
	if (is_x86)
		buffer__add(&body, BYTES(DW_CFA_def_cfa, 7, 8, DW_CFA_offset | 16, 1));
	else
		buffer__add(&body, BYTES(DW_CFA_def_cfa, 31, 0));
	add_entry(&image->frames, is_debug ? UINT32_MAX : 0, &body);
}

void code_image__add_function(struct code_image *image, size_t place, size_t size,
			      const uint8_t *instructions, size_t instructions_size)
{
	const bool is_debug = image->format == IMAGE_DEBUG_FRAME;
	struct buffer body = { 0 };

	if (!image->frames.size)
		add_cie(image);
	const size_t offset = FRAMES_OFFSET + image->frames.size;

	buffer__add_number(&image->table, IMAGE_CODE_OFFSET + place - TABLE_OFFSET, 4);
	buffer__add_number(&image->table, offset - TABLE_OFFSET, 4);
	if (is_debug) {
		buffer__add_number(&body, IMAGE_CODE + place, 8);
		buffer__add_number(&body, size, 8);
	} else {
		buffer__add_number(&body, IMAGE_CODE_OFFSET + place - (offset + 8), 4);
		buffer__add_number(&body, size, 4);
		buffer__add_uleb(&body, 0);
	}
	buffer__add(&body, instructions, instructions_size);
	add_entry(&image->frames, is_debug ? 0 : image->frames.size + 4, &body);
}

struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[3];
	char names[sizeof(section_names)];
};

static void write_headers(const struct code_image *image, struct headers *headers)
{
	*headers = (struct headers){
		.file = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_DYN,
			  .e_machine = image->architecture == ARCHITECTURE_X86_64 ? EM_X86_64
										  : EM_AARCH64,
			  .e_entry = image->entry ? IMAGE_CODE + image->entry : 0,
			  .e_phoff = offsetof(struct headers, segments),
			  .e_phentsize = sizeof(Elf64_Phdr),
			  .e_phnum = image->format == IMAGE_WITH_TABLE ? 2 : 1,
			  .e_shoff = offsetof(struct headers, sections),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = 3,
			  .e_shstrndx = 1 },
		.segments = { { PT_LOAD, PF_R | PF_X, .p_vaddr = IMAGE_BASE,
				.p_filesz = FRAMES_OFFSET + image->frames.size },
			      { PT_GNU_EH_FRAME, .p_vaddr = IMAGE_BASE + TABLE_OFFSET } },
		.sections = { [1] = { .sh_type = SHT_STRTAB,
				      .sh_offset = offsetof(struct headers, names),
				      .sh_size = sizeof(section_names) },
			      [2] = { .sh_name = image->format == IMAGE_DEBUG_FRAME
							 ? sizeof(".eh_frame") + 1
							 : 1,
				      .sh_type = SHT_PROGBITS,
				      .sh_addr = IMAGE_BASE + FRAMES_OFFSET,
				      .sh_offset = FRAMES_OFFSET,
				      .sh_size = image->frames.size } },
	};
	memcpy(headers->names, section_names, sizeof(section_names));
}

static void pad_to(struct buffer *out, size_t size)
{
	memset(buffer__room(out, size - out->size), 0, size - out->size);
	out->size = size;
}

void code_image__write(struct code_image *image, struct buffer *out)
{
	struct headers headers;

	write_headers(image, &headers);
	buffer__add(out, &headers, offsetof(struct headers, names) + sizeof(section_names));
	pad_to(out, IMAGE_CODE_OFFSET);
	buffer__add(out, image->code, sizeof(image->code));
	buffer__add(out, BYTES(1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
			       DW_EH_PE_datarel | DW_EH_PE_sdata4));
	buffer__add_number(out, FRAMES_OFFSET - TABLE_OFFSET - 4, 4);
	buffer__add_number(out, image->table.size / 8, 4);
	buffer__add(out, image->table.bytes, image->table.size);
	pad_to(out, FRAMES_OFFSET);
	buffer__add(out, image->frames.bytes, image->frames.size);
	buffer__free(&image->table);
	buffer__free(&image->frames);
}

struct binary *code_image__open(struct code_image *image)
{
	AUTO(buffer__free) struct buffer file = { 0 };
	struct binary *binary = NULL;

	code_image__write(image, &file);
	if (binary__from_memory(file.bytes, file.size, &binary))
		abort();
	return binary;
}
