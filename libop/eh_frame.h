/*
 * The entries of .eh_frame, each of which gives one function's address range
 * and unwind program. Only the parts that a search needs are read. Addresses
 * are link-time ones. Files are untrusted: every size is bounded.
 */
#ifndef OP_EH_FRAME_H
#define OP_EH_FRAME_H

#include "libop/elf.h"
#include "libop/table.h"

/** What a group of functions has in common. */
struct op_cie {
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	uint8_t pointer_encoding;
	bool augmented;	   /* its FDEs have augmentation data */
	bool signal_frame; /* the "caller" was interrupted, and made no call */
	bool wide;	   /* as the file's */
	struct op_cursor program;
};

/** One function. The programs are valid until the next search. */
struct op_fde {
	uint64_t start, end;
	struct op_cie cie;
	struct op_cursor program;
	uint64_t program_address; /* of the cursor's position 0 */
};

enum op_fde_search {
	OP_FDE_FOUND,
	OP_FDE_ABSENT,
	OP_FDE_DAMAGED
};

/** Start with `{ .elf = elf }`, which is borrowed. The rest is private. */
struct op_eh_frame {
	struct op_elf *elf;

	bool opened, damaged;
	/* The search table of .eh_frame_hdr, read a page at a time, */
	uint64_t header_address, table_offset;
	uint32_t table_count, pages_read;
	uint8_t **pages;
	/* or else one that is built from .eh_frame. */
	OP_ARRAY(struct op_fde_place) index;

	struct op_table cies, fdes;
	struct op_buffer fde_bytes;
	struct op_buffer entry; /* room for reading one */
	size_t last_size;	/* of the FDE that was found last */
};

#define OP_AUTO_EH_FRAME OP_AUTO(op_eh_frame_close)

/**
 * Find the FDE that covers @address. May load the file's sections. A failed
 * read or allocation counts as damage.
 */
enum op_fde_search op_eh_frame_find(struct op_eh_frame *frames,
				    uint64_t address, struct op_fde *fde);

/** Release what was read. @frames is usable afterwards. */
void op_eh_frame_close(struct op_eh_frame *frames);

/** Bytes that @frames holds now. */
size_t op_eh_frame_memory(const struct op_eh_frame *frames);

/** Read a code address in @cie's encoding; @in's position 0 lies at @base. */
uint64_t op_cie_read_address(const struct op_cie *cie, struct op_cursor *in,
			     uint64_t base);

#endif
