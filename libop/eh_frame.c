/* The format is in the Linux Standard Base, Core, "Exception Frames". */
#include "libop/eh_frame.h"

#include "libop/cleanup.h"

#define MAX_FUNCTIONS (UINT32_C(1) << 24)
#define MAX_FDE_SIZE (UINT32_C(256) << 10)
#define MAX_CIE_SIZE 256
#define MAX_CACHED_FDE_BYTES ((size_t)1 << 20)
#define MAX_CACHED_CIES 64
/* Without a search table, all of .eh_frame is read in one go. */
#define MAX_UNINDEXED_SIZE (UINT64_C(32) << 20)

#define FIRST_READ_SIZE 512 /* holds nearly every entry */
#define PAIR_SIZE 8
#define PAIRS_PER_PAGE 512

/* DW_EH_PE_*: a number format, and what the number counts from. */
enum {
	FORMAT_WORD = 0x00,
	FORMAT_ULEB = 0x01,
	FORMAT_U16 = 0x02,
	FORMAT_U32 = 0x03,
	FORMAT_U64 = 0x04,
	FORMAT_SLEB = 0x09,
	FORMAT_S16 = 0x0a,
	FORMAT_S32 = 0x0b,
	FORMAT_S64 = 0x0c,
	FORMAT_MASK = 0x0f,
	FROM_FIELD = 0x10,
	FROM_HEADER = 0x30,
};

struct op_fde_place {
	uint64_t start;	  /* of the function */
	uint64_t address; /* of its FDE */
};

struct cached_fde {
	uint64_t address;
	uint32_t start, size; /* in `fde_bytes` */
};

struct cached_cie {
	uint64_t address;
	uint32_t size;
	uint8_t bytes[MAX_CIE_SIZE];
};

static uint64_t read_number(struct op_cursor *in, uint8_t encoding, bool wide)
{
	switch (encoding & FORMAT_MASK) {
	case FORMAT_WORD:
		return op_read_word(in, wide);
	case FORMAT_ULEB:
		return op_read_uleb(in);
	case FORMAT_SLEB:
		return op_read_sleb(in);
	case FORMAT_U16:
		return op_read_u16(in);
	case FORMAT_S16:
		return (int16_t)op_read_u16(in);
	case FORMAT_U32:
		return op_read_u32(in);
	case FORMAT_S32:
		return (int32_t)op_read_u32(in);
	case FORMAT_U64:
	case FORMAT_S64:
		return op_read_u64(in);
	default:
		op_cursor_fail(in);
		return 0;
	}
}

static uint64_t wrap(uint64_t address, bool wide)
{
	return wide ? address : (uint32_t)address;
}

uint64_t op_cie_read_address(const struct op_cie *cie, struct op_cursor *in,
			     uint64_t base)
{
	uint64_t field = base + in->position;
	uint64_t value = read_number(in, cie->pointer_encoding, cie->wide);
	uint8_t origin = cie->pointer_encoding & ~FORMAT_MASK;
	if (origin == FROM_FIELD)
		value += field;
	else if (origin)
		op_cursor_fail(in);
	return wrap(value, cie->wide);
}

/* Load the entry at @address, starting with its length field. */
static bool load_entry(const struct op_elf *elf, uint64_t address,
		       uint32_t max_size, struct op_buffer *out)
{
	uint64_t offset;
	if (!op_elf_offset_of(elf, address, &offset) ||
	    !op_elf_load(elf, offset,
			 OP_MIN(elf->extent.size - offset, FIRST_READ_SIZE),
			 out))
		return false;
	struct op_cursor in = op_buffer_cursor(out);
	uint64_t size = sizeof(uint32_t) + (uint64_t)op_read_u32(&in);
	if (size > max_size)
		return false;
	if (size > out->size)
		return op_elf_load(elf, offset, size, out);
	out->size = size;
	return true;
}

/* Empty if the CIE cannot be read. */
static struct op_cursor load_cie(struct op_eh_frame *frames, uint64_t address)
{
	struct cached_cie *cie = op_table_find(&frames->cies, &address);
	if (!cie) {
		OP_AUTO_BUFFER struct op_buffer entry = { 0 };
		if (frames->cies.count == MAX_CACHED_CIES)
			op_table_clear(&frames->cies);
		if (load_entry(frames->elf, address, MAX_CIE_SIZE, &entry))
			cie = op_table_get(&frames->cies, &address);
		if (!cie)
			return op_cursor_over(NULL, 0, false);
		memcpy(cie->bytes, entry.bytes, entry.size);
		cie->size = entry.size;
	}
	return op_cursor_over(cie->bytes, cie->size, frames->elf->big_endian);
}

static bool parse_augmentation(const char *letters, struct op_cursor data,
			       struct op_cie *cie)
{
	for (; *letters; letters++) {
		switch (*letters) {
		case 'R':
			cie->pointer_encoding = op_read_u8(&data);
			break;
		case 'P': /* the personality routine */
			read_number(&data, op_read_u8(&data), cie->wide);
			break;
		case 'L': /* the encoding of exception tables */
			op_read_u8(&data);
			break;
		case 'S':
			cie->signal_frame = true;
			break;
		case 'B': /* AArch64: return addresses are signed by key B */
		case 'G': /* AArch64: the frame has memory tags */
			break;
		default:
			return false;
		}
	}
	return !data.failed;
}

static bool parse_cie(struct op_cursor in, bool wide, struct op_cie *cie)
{
	op_read_u32(&in); /* length */
	uint32_t id = op_read_u32(&in);
	uint8_t version = op_read_u8(&in);
	const char *letters = op_read_string(&in);
	if (id != 0 || (version != 1 && version != 3 && version != 4))
		return false;
	if (version == 4)
		op_read_u16(&in); /* address and segment sizes */
	*cie = (struct op_cie){ .wide = wide, .augmented = letters[0] == 'z' };
	cie->code_alignment = op_read_uleb(&in);
	cie->data_alignment = op_read_sleb(&in);
	cie->return_column = version == 1 ? op_read_u8(&in) : op_read_uleb(&in);
	struct op_cursor data =
		op_read_part(&in, cie->augmented ? op_read_uleb(&in) : 0);
	cie->program = op_read_part(&in, op_cursor_left(&in));
	return !in.failed &&
	       parse_augmentation(letters + cie->augmented, data, cie);
}

/* The address of the CIE of the FDE in @in, which lies at @address. */
static uint64_t read_cie_address(struct op_cursor *in, uint64_t address)
{
	op_read_u32(in); /* length */
	uint32_t distance = op_read_u32(in);
	if (!distance) /* this is a CIE itself */
		op_cursor_fail(in);
	return address + sizeof(uint32_t) - distance;
}

/* Parse what follows the CIE pointer. @fde's CIE is filled in already. */
static bool parse_fde(struct op_cursor in, uint64_t address, struct op_fde *fde)
{
	const struct op_cie *cie = &fde->cie;
	fde->start = op_cie_read_address(cie, &in, address);
	fde->end =
		fde->start + read_number(&in, cie->pointer_encoding, cie->wide);
	if (cie->augmented)
		op_read_bytes(&in, op_read_uleb(&in));
	fde->program_address = address + in.position;
	fde->program = op_read_part(&in, op_cursor_left(&in));
	return !in.failed && fde->end >= fde->start;
}

/* Empty if it cannot be read. A function has many sampled addresses. */
static struct op_cursor load_fde(struct op_eh_frame *frames, uint64_t address)
{
	struct op_buffer *kept = &frames->fde_bytes;
	struct cached_fde *fde = op_table_find(&frames->fdes, &address);
	if (!fde) {
		if (kept->size > MAX_CACHED_FDE_BYTES || kept->failed) {
			op_table_clear(&frames->fdes);
			op_buffer_free(kept);
		}
		size_t start = kept->size;
		if (load_entry(frames->elf, address, MAX_FDE_SIZE,
			       &frames->entry))
			op_put_bytes(kept, frames->entry.bytes,
				     frames->entry.size);
		if (kept->size == start ||
		    !(fde = op_table_get(&frames->fdes, &address)))
			return op_cursor_over(NULL, 0, false);
		*fde = (struct cached_fde){ address, start,
					    kept->size - start };
	}
	return op_cursor_over(kept->bytes + fde->start, fde->size,
			      frames->elf->big_endian);
}

static bool read_fde(struct op_eh_frame *frames, uint64_t address,
		     struct op_fde *fde)
{
	struct op_cursor in = load_fde(frames, address);
	frames->last_size = in.size;
	struct op_cursor cie = load_cie(frames, read_cie_address(&in, address));
	return parse_cie(cie, frames->elf->wide, &fde->cie) &&
	       parse_fde(in, address, fde);
}

static size_t page_count(const struct op_eh_frame *frames)
{
	return (frames->table_count + PAIRS_PER_PAGE - 1) / PAIRS_PER_PAGE;
}

/* False unless the header has a table, in the one form that linkers write. */
static bool open_header(struct op_eh_frame *frames)
{
	const struct op_elf *elf = frames->elf;
	const struct op_elf_segment *header =
		op_elf_segment(elf, PT_GNU_EH_FRAME);
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	if (!header || !op_elf_load(elf, header->offset,
				    OP_MIN(header->file_size, 32), &bytes))
		return false;
	struct op_cursor in = op_buffer_cursor(&bytes);
	uint8_t version = op_read_u8(&in);
	uint8_t pointer_encoding = op_read_u8(&in);
	uint8_t count_encoding = op_read_u8(&in);
	uint8_t table_encoding = op_read_u8(&in);
	read_number(&in, pointer_encoding, elf->wide); /* where .eh_frame is */
	uint64_t count = read_number(&in, count_encoding, elf->wide);
	if (in.failed || version != 1 || !count || count > MAX_FUNCTIONS ||
	    table_encoding != (FROM_HEADER | FORMAT_S32) ||
	    count * PAIR_SIZE > header->file_size - in.position)
		return false;
	frames->header_address = header->address;
	frames->table_offset = header->offset + in.position;
	frames->table_count = count;
	frames->pages = calloc(page_count(frames), sizeof(*frames->pages));
	return frames->pages;
}

static const uint8_t *load_page(struct op_eh_frame *frames, uint32_t number)
{
	if (frames->pages[number])
		return frames->pages[number];
	uint32_t first = number * PAIRS_PER_PAGE;
	size_t size =
		OP_MIN(frames->table_count - first, PAIRS_PER_PAGE) * PAIR_SIZE;
	OP_AUTO_FREE uint8_t *page = malloc(size);
	if (!page || !op_extent_read(&frames->elf->extent,
				     frames->table_offset + first * PAIR_SIZE,
				     page, size))
		return NULL;
	frames->pages_read++;
	return frames->pages[number] = OP_TAKE(page);
}

static enum op_fde_search search_header(struct op_eh_frame *frames,
					uint64_t address, uint64_t *entry)
{
	const struct op_elf *elf = frames->elf;
	uint64_t base = frames->header_address;
	enum op_fde_search result = OP_FDE_ABSENT;
	for (uint32_t low = 0, high = frames->table_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		const uint8_t *page =
			load_page(frames, middle / PAIRS_PER_PAGE);
		if (!page)
			return OP_FDE_DAMAGED;
		struct op_cursor pair = op_cursor_over(
			page + middle % PAIRS_PER_PAGE * PAIR_SIZE, PAIR_SIZE,
			elf->big_endian);
		if (wrap(base + (int32_t)op_read_u32(&pair), elf->wide) >
		    address) {
			high = middle;
			continue;
		}
		*entry = wrap(base + (int32_t)op_read_u32(&pair), elf->wide);
		result = OP_FDE_FOUND;
		low = middle + 1;
	}
	return result;
}

/* The entry at @position of a whole .eh_frame, with its length field. */
static struct op_cursor entry_at(struct op_cursor section, uint64_t position)
{
	op_cursor_seek(&section, position);
	struct op_cursor length = section;
	return op_read_part(&section,
			    sizeof(uint32_t) + (uint64_t)op_read_u32(&length));
}

/* Leaves out entries that cannot be parsed. False if it ends early. */
static bool index_entries(struct op_eh_frame *frames, struct op_cursor section,
			  uint64_t base)
{
	while (op_cursor_left(&section)) {
		uint64_t address = base + section.position;
		struct op_cursor in = entry_at(section, section.position);
		if (in.failed)
			return false;
		op_read_bytes(&section, in.size);
		struct op_cursor cie = entry_at(
			section, read_cie_address(&in, address) - base);
		struct op_fde fde;
		if (in.failed || cie.size > MAX_CIE_SIZE ||
		    !parse_cie(cie, frames->elf->wide, &fde.cie) ||
		    !parse_fde(in, address, &fde) || fde.start == fde.end)
			continue;
		if (!OP_APPEND(&frames->index,
			       (struct op_fde_place){ fde.start, address }))
			return false;
	}
	return true;
}

static bool build_index(struct op_eh_frame *frames)
{
	struct op_error ignored;
	if (op_elf_load_sections(frames->elf, &ignored) < 0)
		return false;
	const struct op_elf_section *section =
		op_elf_section(frames->elf, ".eh_frame");
	if (!section || section->type == SHT_NOBITS)
		return true;
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	bool whole = section->size <= MAX_UNINDEXED_SIZE &&
		     op_elf_load(frames->elf, section->offset, section->size,
				 &bytes) &&
		     index_entries(frames, op_buffer_cursor(&bytes),
				   section->address);
	OP_SORT(&frames->index, op_compare_leading_u64);
	return whole;
}

static enum op_fde_search search_index(const struct op_eh_frame *frames,
				       uint64_t address, uint64_t *entry)
{
	const struct op_fde_place *place =
		OP_FIND_FLOOR(&frames->index, address);
	if (!place)
		return OP_FDE_ABSENT;
	*entry = place->address;
	return OP_FDE_FOUND;
}

enum op_fde_search op_eh_frame_find(struct op_eh_frame *frames,
				    uint64_t address, struct op_fde *fde)
{
	if (!frames->opened) {
		frames->opened = true;
		frames->cies = OP_TABLE(struct cached_cie, uint64_t);
		frames->fdes = OP_TABLE(struct cached_fde, uint64_t);
		frames->damaged = !open_header(frames) && !build_index(frames);
	}
	uint64_t entry = 0;
	enum op_fde_search result =
		frames->pages ? search_header(frames, address, &entry)
			      : search_index(frames, address, &entry);
	if (result == OP_FDE_FOUND) {
		if (!read_fde(frames, entry, fde))
			return OP_FDE_DAMAGED;
		if (address >= fde->start && address < fde->end)
			return OP_FDE_FOUND;
		result = OP_FDE_ABSENT;
	}
	return frames->damaged ? OP_FDE_DAMAGED : result;
}

void op_eh_frame_close(struct op_eh_frame *frames)
{
	for (size_t i = 0; frames->pages && i < page_count(frames); i++)
		free(frames->pages[i]);
	free(frames->pages);
	op_array_free(&frames->index);
	op_table_free(&frames->cies);
	op_table_free(&frames->fdes);
	op_buffer_free(&frames->fde_bytes);
	op_buffer_free(&frames->entry);
	*frames = (struct op_eh_frame){ .elf = frames->elf };
}

size_t op_eh_frame_memory(const struct op_eh_frame *frames)
{
	return page_count(frames) * sizeof(*frames->pages) +
	       (size_t)frames->pages_read * PAIRS_PER_PAGE * PAIR_SIZE +
	       frames->index.capacity * sizeof(*frames->index.items) +
	       op_table_memory(&frames->cies) + op_table_memory(&frames->fdes) +
	       frames->fde_bytes.capacity + frames->entry.capacity;
}
