/*
 * From (image, offset) to function, line and inlined frames. Binaries are read
 * in worker processes, so that they are read in parallel and one that crashes
 * or hangs libbfd costs its own names and no more. A wrong name is worse than
 * none: sizes are respected and identities checked.
 */
#ifndef PP_RESOLVE_H
#define PP_RESOLVE_H

#include "libop/error.h"
#include "libop/pool.h"
#include "libop/text.h"
#include "libpp/image.h"

enum pp_demangling {
	PP_DEMANGLE_NORMAL,
	PP_DEMANGLE_NONE,
	PP_DEMANGLE_SMART, /* also shortens the standard library's types */
};

/** Where to look for binaries, beyond their recorded paths. */
struct pp_search {
	const char *root;   /* --root, or NULL */
	op_list image_path; /* --image-path */
};

struct pp_request {
	const struct pp_image *images;
	size_t image_count;
	const struct op_location *locations; /* distinct, in any order */
	size_t location_count;
	const struct pp_search *search;
	enum pp_demangling demangling;
	/* Each of these makes libbfd read debug information. */
	bool symbol_lines; /* pp_symbol.source */
	bool lines;	   /* pp_place.source */
	bool inlines;	   /* pp_place's inlined functions */
};

struct pp_source {
	const char *file; /* NULL if unknown */
	uint32_t line;
};

/** A function, or all of one image's code that is in no known one. */
struct pp_symbol {
	uint32_t image;
	bool by_address;  /* it has no symbol, and is named IMAGE@0xADDRESS */
	const char *name; /* as it is printed; NULL for code with no name */
	const char *raw_name; /* as in the symbol table; likewise */
	uint64_t address;     /* link-time, else as pp_place.address */
	uint64_t offset, size;
	struct pp_source source; /* of the first instruction */
};

struct pp_inline {
	const char *name;      /* of the inlined function, as it is printed */
	struct pp_source call; /* where it was inlined */
};

/** What is known of one location. */
struct pp_place {
	/** Link-time; without a binary, the image's start plus the offset. */
	uint64_t address;
	uint32_t symbol; /* index in pp_names.symbols; always valid */
	struct pp_source source;
	/** A range of pp_names.inlines, innermost first. */
	uint32_t first_inline, inline_count;
};

enum pp_binary_state {
	PP_BINARY_UNUSED, /* no location is in it, or it never had a file */
	PP_BINARY_FOUND,  /* or its names were saved while recording */
	PP_BINARY_MISSING,
	PP_BINARY_MISMATCH,   /* only another build was found */
	PP_BINARY_UNREADABLE, /* not ELF, damaged, or it stopped the worker */
};

/** What became of one image. */
struct pp_binary {
	enum pp_binary_state state;
	bool stripped;		/* no file of it has a full symbol table */
	const char *path;	/* of the matching binary, or NULL */
	const char *debug_path; /* of its separate debug file, or NULL */
};

/** Owns all that it points to. Equal strings have equal pointers. */
struct pp_names {
	struct pp_place *places;    /* one for each requested location */
	struct pp_binary *binaries; /* one for each image */
	OP_ARRAY(struct pp_symbol) symbols;
	OP_ARRAY(struct pp_inline) inlines;
	struct op_pool strings;
};

/**
 * Fill the zeroed @names, and free it after a failure too. An image that is
 * missing, changed or unreadable is no error: it gets one warning with the
 * remedy, and its locations get its nameless symbol. Forks, so call it from a
 * single-threaded program. The result does not depend on the workers' timing.
 */
OP_MUST_CHECK int pp_resolve(const struct pp_request *request,
			     struct pp_names *names, const struct op_log *log,
			     struct op_error *err);

void pp_names_free(struct pp_names *names);

#endif
