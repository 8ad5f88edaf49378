/* A made-up binary in memory, loaded at address 0, for tests and fuzzers. */
#ifndef OP_TESTS_SYNTHETIC_H
#define OP_TESTS_SYNTHETIC_H

#include "daemon/unwind/walk.h"

/* Code comes first, then .eh_frame. Generated code is mapped further on. */
#define SYNTHETIC_CODE_SIZE 0x1000
#define SYNTHETIC_JIT 0x100000
#define SYNTHETIC_STACK 0x7000000

struct synthetic {
	const struct opd_architecture *arch;
	struct op_buffer bytes;
	struct op_elf_segment segments[2];
	struct op_elf_section section;
	struct op_elf elf;
	struct opd_unwind_table *table;
};

static inline void synthetic_begin(struct synthetic *image,
				   const struct opd_architecture *arch)
{
	*image = (struct synthetic){ .arch = arch };
	memset(op_buffer_extend(&image->bytes, SYNTHETIC_CODE_SIZE), 0,
	       SYNTHETIC_CODE_SIZE);
}

/** Add a CIE, whose factors are 1 and minus a word, and an FDE. */
static inline void synthetic_add_function(struct synthetic *image,
					  uint32_t start, uint32_t length,
					  const void *program, size_t size)
{
	struct op_buffer *out = &image->bytes;
	size_t cie = out->size;
	op_put_number(out, 13, 4);
	op_put_bytes(out, "\0\0\0\0\1zR\0\1", 9);
	op_put_sleb(out, -image->arch->word_size);
	op_put_number(out, image->arch->link, 1);
	op_put_bytes(out, "\1\3", 2); /* addresses are absolute, in 4 bytes */

	op_put_number(out, 13 + size, 4);
	op_put_number(out, out->size - cie, 4);
	op_put_number(out, start, 4);
	op_put_number(out, length, 4);
	op_put_uleb(out, 0);
	op_put_bytes(out, program, size);
}

/** Create the table. With @has_header, .eh_frame starts with its header. */
static inline void synthetic_finish(struct synthetic *image, bool has_header)
{
	size_t size = image->bytes.size;
	image->segments[0] =
		(struct op_elf_segment){ .type = PT_LOAD, .file_size = size };
	image->segments[1] = (struct op_elf_segment){
		.type = PT_GNU_EH_FRAME,
		.offset = SYNTHETIC_CODE_SIZE,
		.address = SYNTHETIC_CODE_SIZE,
		.file_size = size - SYNTHETIC_CODE_SIZE,
	};
	image->section =
		(struct op_elf_section){ .name = ".eh_frame",
					 .offset = SYNTHETIC_CODE_SIZE,
					 .address = SYNTHETIC_CODE_SIZE,
					 .size = size - SYNTHETIC_CODE_SIZE };
	image->elf = (struct op_elf){
		.extent = op_extent_of_memory(image->bytes.bytes, size),
		.wide = image->arch->word_size == 8,
		.machine = image->arch->machine,
		.segments = { image->segments, 1 + has_header, 0 },
		.sections = { &image->section, 1, 0 },
	};
	image->table = opd_unwind_table_create(&image->elf);
}

static inline void synthetic_free(struct synthetic *image)
{
	opd_unwind_table_destroy(image->table);
	op_buffer_free(&image->bytes);
}

static inline bool synthetic_locate(void *context, uint64_t address,
				    struct opd_code *code)
{
	const struct synthetic *image = context;
	bool generated = address - SYNTHETIC_JIT < SYNTHETIC_CODE_SIZE;
	*code = (struct opd_code){ .location.offset = address,
				   .table = generated ? NULL : image->table,
				   .generated = generated };
	return generated || address < SYNTHETIC_CODE_SIZE;
}

/** Walk from @columns, with the stack pointer set to SYNTHETIC_STACK. */
static inline enum op_account synthetic_walk(struct synthetic *image,
					     const uint64_t *columns,
					     struct op_cursor stack,
					     struct op_cursor chain,
					     struct opd_frames *frames)
{
	const struct opd_architecture *arch = image->arch;
	uint64_t sampled[64] = { 0 };
	for (unsigned column = 0; column < arch->column_count; column++)
		sampled[arch->registers[column].perf_number] =
			column == arch->sp ? SYNTHETIC_STACK : columns[column];
	struct opd_user_state state = {
		.registers = op_cursor_over(sampled, sizeof(sampled),
					    OP_HOST_BIG_ENDIAN),
		.stack = stack,
		.chain = chain,
	};
	struct opd_address_space space = { synthetic_locate, image };
	return opd_walk(arch, UINT64_MAX, &state, &space, frames);
}

/** For fuzzers: walk from @pc, and abort unless the walk ends properly. */
static inline void synthetic_walk_anywhere(struct synthetic *image, uint64_t pc,
					   struct op_cursor stack,
					   struct op_cursor chain)
{
	uint64_t columns[OPD_MAX_COLUMNS];
	for (unsigned column = 0; column < OPD_MAX_COLUMNS; column++)
		columns[column] = SYNTHETIC_STACK + 8 * column;
	columns[image->arch->link] = 64;
	columns[image->arch->pc] = pc;
	struct op_location items[32];
	struct opd_frames frames = { items, 0, OP_COUNT_OF(items), NULL };
	enum op_account end =
		synthetic_walk(image, columns, stack, chain, &frames);
	if (end < OP_ACCOUNT_STACK_WHOLE || frames.count > frames.limit)
		abort();
}

#endif
