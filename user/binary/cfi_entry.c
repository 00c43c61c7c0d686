#include "binary/cfi_entry.h"

#include <dwarf.h>

#include "base/macros.h"

#define LENGTH_IS_64_BIT UINT32_MAX

enum {
	POINTER_FORMAT = 0x0f,
	MAX_AUGMENTATION = 16,
};

/* What a CIE says about the layout of its FDEs. */
struct fde_format {
	uint8_t pointer_encoding;
	bool has_augmentation;
};

static uint64_t read_encoded_number(struct cursor *in, uint8_t encoding)
{
	switch (encoding & POINTER_FORMAT) {
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor__u64(in);
	case DW_EH_PE_uleb128:
		return cursor__uleb(in);
	case DW_EH_PE_sleb128:
		return cursor__sleb(in);
	case DW_EH_PE_udata2:
		return cursor__u16(in);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor__u16(in);
	case DW_EH_PE_udata4:
		return cursor__u32(in);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor__u32(in);
	default:
		in->failed = true;
		return 0;
	}
}

uint64_t cfi_bytes__pointer(struct cfi_bytes *bytes, uint8_t encoding)
{
	const uint64_t here = bytes->address + bytes->in.position;
	const uint64_t value = read_encoded_number(&bytes->in, encoding);

	if ((encoding & ~POINTER_FORMAT) == DW_EH_PE_pcrel)
		return here + value;
	if (encoding & ~POINTER_FORMAT)
		bytes->in.failed = true;
	return value;
}

static uint64_t read_length(struct cursor *in, bool *is_64_bit)
{
	const uint32_t length = cursor__u32(in);

	*is_64_bit = length == LENGTH_IS_64_BIT;
	return *is_64_bit ? cursor__u64(in) : length;
}

uint64_t cfi_bytes__entry_size(const struct cfi_bytes *bytes)
{
	struct cursor in = bytes->in;
	bool is_64_bit;
	const uint64_t length = read_length(&in, &is_64_bit);

	return length ? length + (in.position - bytes->in.position) : 0;
}

bool cfi_bytes__next_entry(struct cfi_bytes *bytes, struct cfi_entry *entry)
{
	bool is_64_bit;
	const uint64_t length = read_length(&bytes->in, &is_64_bit);

	entry->body = *bytes;
	entry->body.address += bytes->in.position;
	entry->body.in = cursor__slice(&bytes->in, length);
	if (bytes->is_debug_frame) {
		entry->cie_address = cursor__number(&entry->body.in, is_64_bit ? 8 : 4);
		entry->is_cie = entry->cie_address == (is_64_bit ? UINT64_MAX : UINT32_MAX);
	} else {
		const uint32_t distance = cursor__u32(&entry->body.in);

		entry->cie_address = entry->body.address - distance;
		entry->is_cie = distance == 0;
	}
	return !entry->body.in.failed;
}

static bool parse_augmentation(struct cfi_function *function, const char *letters,
			       struct cursor data, struct fde_format *format)
{
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			format->pointer_encoding = cursor__u8(&data);
			break;
		case 'P': /* The personality routine. */
			read_encoded_number(&data, cursor__u8(&data));
			break;
		case 'L': /* The encoding of the exception tables' address. */
			cursor__u8(&data);
			break;
		case 'S':
			function->is_signal_frame = true;
			break;
		case 'B': /* Return addresses are signed with the B key. */
		case 'G': /* The frame's memory is tagged. */
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static bool parse_cie(struct cfi_function *function, struct cursor in, struct fde_format *format)
{
	const uint8_t version = cursor__u8(&in);

	if (!memchr(in.bytes + in.position, 0, MIN(cursor__left(&in), MAX_AUGMENTATION)))
		return false;
	const char *augmentation = cursor__string(&in);

	if (version == 4) {
		const uint8_t address_size = cursor__u8(&in);
		const uint8_t segment_size = cursor__u8(&in);

		if (address_size != sizeof(uint64_t) || segment_size)
			return false;
	} else if (version != 1 && version != 3) {
		return false;
	}
	function->code_alignment = cursor__uleb(&in);
	function->data_alignment = cursor__sleb(&in);
	function->return_column = version == 1 ? cursor__u8(&in) : cursor__uleb(&in);
	format->has_augmentation = augmentation[0] == 'z';
	const struct cursor data =
		cursor__slice(&in, format->has_augmentation ? cursor__uleb(&in) : 0);

	function->common_instructions = cursor__slice(&in, cursor__left(&in));
	return !in.failed &&
	       parse_augmentation(function, augmentation + format->has_augmentation, data, format);
}

bool cfi_function__parse(struct cfi_function *function, struct cfi_entry cie, struct cfi_entry fde)
{
	struct fde_format format = { .pointer_encoding = DW_EH_PE_absptr };
	struct cursor *in = &fde.body.in;

	*function = (struct cfi_function){ 0 };
	if (!cie.is_cie || fde.is_cie || !parse_cie(function, cie.body.in, &format))
		return false;
	function->start = cfi_bytes__pointer(&fde.body, format.pointer_encoding);
	function->end = function->start + read_encoded_number(in, format.pointer_encoding);
	if (format.has_augmentation)
		cursor__take(in, cursor__uleb(in));
	function->instructions = cursor__slice(in, cursor__left(in));
	return !in->failed && function->start < function->end;
}
