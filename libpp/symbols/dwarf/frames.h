/*
 * Lines and inlined frames of one ELF file. For workers only.
 *
 * libdw finds the inlined calls, and libbfd their files and all lines. Given a
 * whole file, libbfd builds an object for every line and function of each unit
 * that it visits and keeps them all. So it is shown an excerpt instead.
 */
#ifndef PP_DWARF_FRAMES_H
#define PP_DWARF_FRAMES_H

#include "libop/array.h"
#include "libop/elf.h"
#include "libpp/symbols/resolve.h"

/** What is known of an address. Its strings last until the next is read. */
struct pp_frames {
	size_t index; /* of the address */
	struct pp_source source;
	OP_ARRAY(struct pp_inline) inlines; /* innermost first; raw names */
};

struct pp_dwarf_query {
	const struct op_elf *elf;
	const struct op_elf *common; /* dwz's common file, or NULL */
	const uint64_t *addresses;   /* ascending */
	size_t count;
	/**
	 * This call reads one of so many shares of the units. Where several
	 * shares answer for an address, the first is right.
	 */
	unsigned share, share_count;
	bool inlines;
	/** Unless NULL, rows must be shown to be its own: see overlays.h. */
	const struct pp_code_owner *owner;
	/** Called once for each address that has a line. */
	void (*receive)(void *context, const struct pp_frames *frames);
	void *context;
};

OP_MUST_CHECK int pp_dwarf_read(const struct pp_dwarf_query *query,
				struct op_error *err);

#endif
