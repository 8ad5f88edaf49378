/*
 * How to get from a frame to its caller's: a row of unwind data, packed so that
 * equal rules have equal bytes and can be shared.
 */
#ifndef OPD_UNWIND_RULE_H
#define OPD_UNWIND_RULE_H

#include "daemon/unwind/cfi.h"
#include "daemon/unwind/frame.h"

enum opd_rule_kind {
	OPD_RULE_NONE, /* nothing is known of this code */
	OPD_RULE_DAMAGED,
	OPD_RULE_OUTERMOST,
	OPD_RULE_RECORD, /* only that the frame pointer is this frame's own */
	OPD_RULE_ACTIONS,
};

/* A frame record is a saved frame pointer with the return address above it. */
enum opd_rule_flag {
	OPD_SIGNAL = 1 << 0,	   /* the caller was interrupted */
	OPD_SCANNED = 1 << 1,	   /* from the code, and not from an FDE */
	OPD_AFTER_CLONE = 1 << 2,  /* a result of 0 means a new thread */
	OPD_GO = 1 << 3,	   /* in a Go program */
	OPD_HAS_RECORD = 1 << 4,   /* there is one at CFA + record_offset */
	OPD_FP_AT_RECORD = 1 << 5, /* the frame pointer points to one */
	OPD_SP_IS_RESTORED = 1
			     << 6 /* by an action, so it need not be the CFA */
};

struct __attribute__((packed)) opd_action {
	uint8_t column;
	uint8_t kind;	 /* enum opd_source_kind */
	uint8_t operand; /* the source's column, or its expression's size */
	/** If the slot lies outside the frame, the register has it back. */
	bool may_be_popped;
	int32_t offset; /* for an expression, its place in the rule */
};

struct __attribute__((packed)) opd_rule {
	uint8_t kind;  /* enum opd_rule_kind */
	uint8_t flags; /* enum opd_rule_flag bits */
	uint8_t action_count;
	uint8_t computed_count; /* the actions after these are OPD_AT_OFFSET */
	int32_t record_offset;
	uint64_t unchanged; /* a bit for each column that the caller shares */
	struct opd_action cfa;
	struct opd_action actions[]; /* and then the expressions */
};

/** Room for any rule. */
struct opd_rule_draft {
	size_t size;
	union {
		struct opd_rule rule;
		uint8_t bytes[sizeof(struct opd_rule) +
			      (OPD_MAX_COLUMNS + 1) *
				      (sizeof(struct opd_action) + UINT8_MAX)];
	};
};

/** Draft a rule that has no actions. */
void opd_rule_begin(struct opd_rule_draft *draft, enum opd_rule_kind kind,
		    uint8_t flags);

/** Draft the rule for @row, whose @return_column holds the caller's PC. */
void opd_rule_pack(struct opd_rule_draft *draft, const struct opd_row *row,
		   unsigned return_column, uint8_t flags,
		   const struct opd_architecture *arch);

/** The CFA of @frame by an OPD_RULE_ACTIONS rule. False if it is unknown. */
OP_MUST_CHECK bool opd_rule_cfa(const struct opd_rule *rule,
				struct opd_frame *frame, uint64_t *cfa);

/** Make @frame its caller's. Registers that cannot be found become unknown. */
void opd_rule_apply(const struct opd_rule *rule, uint64_t cfa,
		    struct opd_frame *frame);

#endif
