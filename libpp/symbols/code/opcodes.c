/* Disassembling with libopcodes. */
#include "libpp/symbols/binary.h"
#include "libpp/symbols/code/decoder.h"
#include "libpp/symbols/code/operands.h"
#include "libpp/symbols/stream.h"
#include "libpp/symbols/workers.h"

#include <stdarg.h>

/* Decoders print an instruction in pieces; names do not pass through here. */
#define MAX_PIECE_SIZE 512

struct object {
	struct pp_stream stream;
	bfd *file;
};

struct decoder {
	struct object binary, debug;
	struct pp_elf_file debug_file;
	struct pp_operand_names names;
	disassembler_ftype decode;
	disassemble_info info;
	struct op_buffer code, text;
};

static void decoder_free(struct decoder *decoder)
{
	if (decoder->decode)
		disassemble_free_target(&decoder->info);
	pp_operand_names_free(&decoder->names);
	if (decoder->binary.file)
		bfd_close(decoder->binary.file);
	if (decoder->debug.file)
		bfd_close(decoder->debug.file);
	pp_elf_file_close(&decoder->debug_file);
	op_buffer_free(&decoder->code);
	op_buffer_free(&decoder->text);
}

OP_PRINTF(2, 0)
static int put_piece(struct op_buffer *out, const char *format, va_list args)
{
	char storage[MAX_PIECE_SIZE];
	const char *piece = storage;
	size_t size = SIZE_MAX;
	/* vsnprintf() would take longer over these than the decoding does. */
	if (strcmp(format, "%.*s") == 0) {
		size = va_arg(args, int);
		piece = va_arg(args, const char *);
	} else if (strcmp(format, "%s") == 0) {
		piece = va_arg(args, const char *);
	} else if (!strchr(format, '%')) {
		piece = format;
	} else {
		vsnprintf(storage, sizeof(storage), format, args);
	}
	size = size > INT32_MAX ? strlen(piece) : strnlen(piece, size);
	op_put_bytes(out, piece, size);
	return (int)size;
}

OP_PRINTF(2, 3) static int print(void *out, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	int size = put_piece(out, format, args);
	va_end(args);
	return size;
}

#ifdef HAVE_STYLED_DISASSEMBLY
OP_PRINTF(3, 4)
static int print_styled(void *out, enum disassembler_style style,
			const char *format, ...)
{
	(void)style;
	va_list args;
	va_start(args, format);
	int size = put_piece(out, format, args);
	va_end(args);
	return size;
}
#define PRINTERS print, print_styled
#else
#define PRINTERS print
#endif

static void print_address(bfd_vma address, disassemble_info *info)
{
	pp_put_operand(info->application_data, address, info->stream);
}

static asymbol *symbol_at(bfd_vma address, disassemble_info *info)
{
	return pp_symbol_at(info->application_data, address);
}

static void open_object(struct object *object, const struct op_elf *elf)
{
	struct op_error ignored;
	object->stream = (struct pp_stream){ &elf->extent, 1 };
	object->file = pp_bfd_open(&object->stream, NULL, &ignored);
}

static void describe_target(struct decoder *decoder)
{
	bfd *file = decoder->binary.file;
	disassemble_info *info = &decoder->info;
	init_disassemble_info(info, &decoder->text, PRINTERS);
	info->application_data = &decoder->names;
	info->print_address_func = print_address;
	info->symbol_at_address_func = symbol_at;
	info->flavour = bfd_get_flavour(file);
	info->arch = bfd_get_arch(file);
	info->mach = bfd_get_mach(file);
	info->endian = info->endian_code =
		bfd_big_endian(file) ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
	disassemble_init_for_target(info);
}

static bool load_names(struct decoder *decoder, const char *debug_path)
{
	struct op_error ignored;
	if (debug_path && pp_elf_file_open(&decoder->debug_file, debug_path, 0,
					   &ignored) == 0)
		open_object(&decoder->debug, &decoder->debug_file.elf);
	decoder->names.file = decoder->binary.file;
	if (!pp_operand_names_load(&decoder->names, decoder->debug.file,
				   &decoder->info))
		return false;
	/* By these, ARM's decoders tell code from data and Thumb from ARM. */
	decoder->info.symtab = decoder->names.symbols.items;
	decoder->info.symtab_size = (int)decoder->names.symbols.count;
	return true;
}

static asection *section_at(bfd *file, uint64_t position)
{
	asection *section = file->sections;
	while (section && !(section->flags & SEC_CODE &&
			    position - section->filepos < section->size))
		section = section->next;
	return section;
}

static bool enter_range(struct decoder *decoder, const struct op_elf *elf,
			const struct pp_code_range *range)
{
	uint64_t position = range->position - range->lead;
	uint64_t size = range->lead + range->size + PP_MAX_INSTRUCTION_SIZE;
	if (position >= elf->extent.size ||
	    !op_elf_load(elf, position,
			 OP_MIN(size, elf->extent.size - position),
			 &decoder->code))
		return false;
	disassemble_info *info = &decoder->info;
	info->buffer = decoder->code.bytes;
	info->buffer_length = decoder->code.size;
	info->buffer_vma = range->address - range->lead;
	info->section = section_at(decoder->binary.file, range->position);
	info->stop_offset = range->address + range->size;
	info->symtab_pos =
		pp_symbol_index_below(&decoder->names, info->buffer_vma);
	info->num_symbols = info->symtab_pos >= 0;
	info->symbols =
		info->num_symbols ? &info->symtab[info->symtab_pos] : NULL;
	return true;
}

/* The first known start of an instruction above @address. */
static uint64_t next_anchor(const struct pp_disassembly *binary,
			    uint64_t address)
{
	size_t index = op_count_below(binary->anchors.items,
				      binary->anchors.count, address + 1);
	return index < binary->anchors.count ? binary->anchors.items[index]
					     : UINT64_MAX;
}

static void decode_range(struct decoder *decoder,
			 const struct pp_disassembly *binary, uint32_t index,
			 struct op_buffer *reply)
{
	const struct pp_code_range *range = &binary->ranges.items[index];
	for (uint64_t done = 0; done < range->lead + range->size;) {
		uint64_t address = range->address - range->lead + done;
		pp_job_progress();
		decoder->text.size = 0;
		int size = decoder->decode(address, &decoder->info);
		op_put_string(&decoder->text, "");
		reply->failed |= decoder->text.failed;
		if (size <= 0 || reply->failed)
			return;
		/* What runs over an anchor was decoded out of step. */
		uint64_t room = next_anchor(binary, address) - address;
		if (done >= range->lead && (uint64_t)size <= room)
			pp_put_decoded(reply,
				       (struct pp_decoded){
					       address, index,
					       (char *)decoder->text.bytes,
					       "" });
		done += OP_MAX(OP_MIN((uint64_t)size, room), 1);
	}
}

int pp_decode_in_process(const struct pp_disassembly *binary,
			 const struct op_elf *elf, struct op_buffer *reply,
			 struct op_error *err)
{
	OP_AUTO(decoder_free) struct decoder decoder = { 0 };
	open_object(&decoder.binary, elf);
	bfd *file = decoder.binary.file;
	if (!file)
		return 0;
	decoder.decode = disassembler(bfd_get_arch(file), bfd_big_endian(file),
				      bfd_get_mach(file), file);
	if (!decoder.decode)
		return 0;
	describe_target(&decoder);
	if (!load_names(&decoder, binary->debug_path))
		return op_out_of_memory(err);
	op_put_string(reply, bfd_get_target(file));
	for (size_t i = 0; i < binary->ranges.count; i++) {
		if (!enter_range(&decoder, elf, &binary->ranges.items[i]))
			return op_reject(err, "its code is cut short");
		decode_range(&decoder, binary, i, reply);
	}
	return 1;
}
