/*
 * Finding an image's binary and its separate debug file. A file counts only if
 * it is the recorded build. doc/symbols.md has the order of the search.
 */
#ifndef PP_LOCATE_H
#define PP_LOCATE_H

#include "libpp/symbols/builds.h"
#include "libpp/symbols/resolve.h"
#include "libpp/symbols/server.h"

/** Set the first fields and zero the rest. */
struct pp_locator {
	const struct pp_search *search; /* may be NULL */
	struct pp_server server;
	bool names_suffice; /* download nothing for the sake of lines */

	/* Private: all files below --image-path, by base name. */
	op_list index;
	bool indexed;
	struct pp_builds builds;
};

/** Owns its strings. */
struct pp_found {
	enum pp_binary_state state;
	/** Opened at the image's embedded offset. NULL if no file was found. */
	char *path;
	/** Opened at offset 0. NULL if none adds symbols or lines. */
	char *debug_path;
	/** The file that dwz moved some of the DWARF to; else NULL. */
	char *common_path;
	/** What the user should be told, with the remedy; else NULL. */
	char *warning;
	/** Bytes of the best symbol table and of DWARF's entries, if any. */
	uint64_t symbols_size, dwarf_size;
	bool dwarf_is_separate;
	bool debug_is_linked; /* debug_path has the name in the debug link */
	bool common_is_missing;
	bool is_go;
};

#define PP_AUTO_LOCATOR OP_AUTO(pp_locator_free)
#define PP_AUTO_FOUND OP_AUTO(pp_found_free)

/**
 * Fill the zeroed @found, and free it after a failure too. Fails only when
 * memory runs out. An image with saved names is found even with no file.
 */
OP_MUST_CHECK int pp_locate(struct pp_locator *locator,
			    const struct pp_image *image,
			    struct pp_found *found, struct op_error *err);

void pp_found_free(struct pp_found *found);
void pp_locator_free(struct pp_locator *locator);

#endif
