#include "binary/dwarf/forms.h"

#include <dwarf.h>

#define STREAM_VIEW (4 * MIB)
#define LONGEST_RECORD (1 * MIB)

uint64_t read_initial_length(struct cursor *in, uint8_t *offset_size)
{
	const uint32_t length = cursor__u32(in);

	*offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
	return length == DWARF3_LENGTH_64_BIT ? cursor__u64(in) : length;
}

bool contribution_end(struct section_reader *section, uint64_t offset, uint64_t *end)
{
	struct cursor in = section_reader__view(section, offset, 12);
	uint8_t offset_size;
	const uint64_t length = read_initial_length(&in, &offset_size);

	*end = offset + in.position + length;
	return !in.failed && length <= section_reader__size(section) - offset - in.position;
}

struct stream stream__over(struct section_reader *section, uint64_t offset, uint64_t end)
{
	const struct cursor in =
		section_reader__view(section, offset, MIN(end - offset, STREAM_VIEW));

	return (struct stream){ section, in, offset, end };
}

bool stream__has_more(struct stream *stream)
{
	const struct cursor *in = &stream->in;

	if (!in->failed && cursor__left(in) < LONGEST_RECORD &&
	    stream->base + in->size < stream->end)
		*stream = stream__over(stream->section, stream->base + in->position, stream->end);
	return cursor__left(in);
}

int form_size(struct encoding encoding, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sup8:
	case DW_FORM_ref_sig8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return encoding.address_size;
	case DW_FORM_ref_addr:
		return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return encoding.offset_size;
	default:
		return VARIABLE_SIZE;
	}
}

static uint64_t read_variable(uint64_t form, struct cursor *in, uint64_t base)
{
	const uint64_t offset = base + in->position;

	switch (form) {
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		return cursor__uleb(in);
	case DW_FORM_sdata:
		return cursor__sleb(in);
	case DW_FORM_string:
		cursor__string(in);
		break;
	case DW_FORM_block1:
		cursor__take(in, cursor__u8(in));
		break;
	case DW_FORM_block2:
		cursor__take(in, cursor__u16(in));
		break;
	case DW_FORM_block4:
		cursor__take(in, cursor__u32(in));
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor__take(in, cursor__uleb(in));
		break;
	default:
		in->failed = true;
	}
	return offset;
}

struct value read_value(struct encoding encoding, uint64_t form, struct cursor *in, uint64_t base)
{
	if (form == DW_FORM_indirect)
		form = cursor__uleb(in);
	const int size = form_size(encoding, form);
	struct value value = { .form = form };

	if (size == VARIABLE_SIZE)
		value.number = read_variable(form, in, base);
	else if ((size_t)size <= sizeof(value.number))
		value.number = cursor__number(in, size);
	else
		cursor__take(in, size);
	return value;
}
