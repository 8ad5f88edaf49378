/* A profile's samples by instruction. */
#ifndef PP_ASSEMBLY_H
#define PP_ASSEMBLY_H

#include "libpp/annotate/files.h"
#include "libpp/symbols/code/disassemble.h"

/** What the profile must have been built with, besides PP_MERGE_LIB. */
#define PP_ASSEMBLY_NEED PP_NEED_DETAILS

struct pp_assembly_query {
	double threshold; /* percent that a listing must reach */
	op_list objdump_arguments;
	/** Unless NULL, each instruction gets its file and line. */
	const struct pp_source_search *search;
};

struct pp_instruction {
	uint64_t address;
	const char *text, *remarks; /* as in pp_decoded */
	struct pp_counts counts;
	uint32_t file; /* in pp_assembly.files, or OP_NONE */
	uint32_t line;
};

/** The part of a binary that some code lies in. */
struct pp_section {
	const char *name;
	uint64_t address, size;
	uint64_t position; /* in the ELF image */
};

/** A function, or a stretch of sampled code that has no name. */
struct pp_listing {
	uint32_t image, function;
	struct pp_section section;
	struct pp_code_range range;
	bool guessed;	 /* neither a symbol nor unwind data bounds the range */
	uint64_t offset; /* of the range, as the image's locations count */
	struct pp_counts counts;
	/** Its sampled locations, in pp_profile.details. */
	struct pp_sum_range details;
	struct {
		struct pp_instruction *items;
		size_t count;
	} instructions;
};

struct pp_listed_image {
	uint32_t image;
	struct pp_counts counts;
	const char *format; /* as "elf64-x86-64" */
	bool wide;	    /* its addresses have 64 bits */
	/** Hottest first. Each has instructions. */
	OP_ARRAY(struct pp_listing) listings;
	/** The samples whose code cannot be shown; why not, with the remedy. */
	struct pp_counts unlisted;
	const char *trouble;
	bool failed; /* the trouble is that disassembling it failed */
};

/** Owns all that it points to but the profile. */
struct pp_assembly {
	const struct pp_profile *profile;
	OP_ARRAY(struct pp_listed_image) images; /* hottest first */
	struct pp_source_files files;

	/* Private. */
	OP_ARRAY(struct pp_disassembly) binaries;
	OP_ARRAY(struct pp_instruction) instructions;
	struct pp_sums by_image, by_listing, by_instruction, unlisted;
	struct pp_names names;
	struct op_pool strings;
};

#define PP_AUTO_ASSEMBLY OP_AUTO(pp_assembly_free)

/**
 * Fill the zeroed @assembly, and free it after a failure too. An image that
 * cannot be disassembled is no error. Forks, as pp_resolve() does.
 */
OP_MUST_CHECK int pp_assembly_build(struct pp_assembly *assembly,
				    const struct pp_profile *profile,
				    const struct pp_assembly_query *query,
				    const struct op_log *log,
				    struct op_error *err);

void pp_assembly_free(struct pp_assembly *assembly);

/**
 * Private: set `images` with the listings that reach @threshold, in order of
 * address and without instructions. False when memory runs out.
 */
OP_MUST_CHECK bool pp_assembly_plan(struct pp_assembly *assembly,
				    double threshold);

#endif
