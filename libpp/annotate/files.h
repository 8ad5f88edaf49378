/*
 * The source files that debug information names: where they are now, and their
 * text. Names that lead to the same file get one ID.
 */
#ifndef PP_FILES_H
#define PP_FILES_H

#include "libop/buffer.h"
#include "libpp/model/profile.h"

#include <sys/stat.h>

#define PP_MAX_SOURCE_SIZE (UINT64_C(256) << 20)

/** A zeroed one looks where the files were when they were compiled. */
struct pp_source_search {
	op_list search_dirs;
	op_list base_dirs; /* prefixes that search_dirs replace */
};

struct pp_source_file {
	const char *name;    /* as recorded, without "." and ".." */
	const char *path;    /* where it was found, or NULL */
	const char *trouble; /* without a path, why: "was not found" */
	bool guessed;	     /* only the end of the name led to it */
	bool newer;	     /* than a binary that was built from it */
	mode_t mode;
	uint32_t image; /* the first that names it */
};

/** A zeroed one is empty. Add names, locate them, and then read it. */
struct pp_source_files {
	struct pp_source_file *items;
	size_t count, capacity;

	/* Private. */
	struct op_table spellings;
	struct op_pool strings;
};

/**
 * Note that @image names the file @name, which must stay in place, and whose
 * address serves as its key. False when memory runs out.
 */
OP_MUST_CHECK bool pp_source_files_add(struct pp_source_files *files,
				       const char *name, uint32_t image);

/** False when memory runs out. */
OP_MUST_CHECK bool
pp_source_files_locate(struct pp_source_files *files,
		       const struct pp_profile *profile,
		       const struct pp_source_search *search);

/** The index in `items` for a @name that was added; else OP_NONE. */
uint32_t pp_source_files_id(const struct pp_source_files *files,
			    const char *name);

/** What each name that was added led to, from 0; NULL after the last. */
const struct pp_source_file *
pp_source_files_spelling(const struct pp_source_files *files, uint32_t index);

void pp_source_files_free(struct pp_source_files *files);

/**
 * Whether the file at @source, which @image names, may go into something that
 * is sent to others. Debug information can name any file: it must not get the
 * owner of a binary one that only we can read.
 */
bool pp_source_may_be_sent(const struct pp_profile *profile, uint32_t image,
			   const char *source);

/** A file's bytes, cut into lines as compilers count them. */
struct pp_source_text {
	struct op_buffer bytes;
	OP_ARRAY(uint32_t) ends; /* for each line, where the next starts */
};

/** Borrowed bytes, which may be any. */
struct pp_source_line {
	const char *text;
	size_t size;	      /* without the ending */
	bool carriage_return; /* is in the ending */
};

#define PP_AUTO_SOURCE_TEXT OP_AUTO(pp_source_text_free)

/** Fill the zeroed @text from a @file that was found; else leave it empty. */
OP_MUST_CHECK int pp_source_text_read(struct pp_source_text *text,
				      const struct pp_source_file *file,
				      struct op_error *err);

/** @number is from 1 to ends.count. */
struct pp_source_line pp_source_line_at(const struct pp_source_text *text,
					uint32_t number);

void pp_source_text_free(struct pp_source_text *text);

#endif
