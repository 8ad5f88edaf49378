/* Profile specifications: which sessions to read, and which of their rows. */
#ifndef PP_SPEC_H
#define PP_SPEC_H

#include "libop/text.h"
#include "libpp/dataset.h"

enum pp_term {
	PP_TERM_ARCHIVE,
	PP_TERM_SESSION,
	PP_TERM_SESSION_EXCLUDE,
	PP_TERM_IMAGE,
	PP_TERM_LIB_IMAGE,
	PP_TERM_IMAGE_EXCLUDE,
	PP_TERM_EVENT,
	PP_TERM_COUNT,
	PP_TERM_UNIT_MASK,
	PP_TERM_CPU,
	PP_TERM_TID,
	PP_TERM_TGID,
	PP_TERM_CGROUP,
	PP_TERM_STATE,
	PP_TERM_FUTEX,
	PP_TERM_TASK,
	PP_TERM_ANY_IMAGE, /* a bare name */
	PP_TERMS
};

/** The values of each term; a term without any selects everything. */
struct pp_spec {
	op_list values[PP_TERMS];
	uint64_t since; /* CLOCK_REALTIME: leave out flushes that ended earlier
			 */
};

/** A zeroed one is empty. */
struct pp_specs {
	struct pp_spec profile;
	/** With braces: the first group, which `profile` is compared with. */
	struct pp_spec baseline;
	bool differential;
};

/** Parse @words, which end with NULL. Free @specs after a failure too. */
OP_MUST_CHECK int pp_specs_parse(const char *const *words,
				 struct pp_specs *specs, struct op_error *err);

void pp_specs_free(struct pp_specs *specs);

/** A specification, worked out for each image and context of one dataset. */
struct pp_selector {
	const struct pp_dataset *dataset;
	uint8_t *image_roles;
	uint8_t *contexts;
};

#define PP_AUTO_SELECTOR OP_AUTO(pp_selector_free)

/** Borrows @dataset. Free @selector after a failure too. */
OP_MUST_CHECK int pp_selector_init(struct pp_selector *selector,
				   const struct pp_spec *spec,
				   const struct pp_dataset *dataset,
				   struct op_error *err);

/** Whether the samples of @context in @image are selected. */
bool pp_selects(const struct pp_selector *selector, uint32_t context,
		uint32_t image);

/** Likewise for what its program did, which belongs to no event or CPU. */
bool pp_selects_program(const struct pp_selector *selector, uint32_t context);

void pp_selector_free(struct pp_selector *selector);

#endif
