/* One of OProfile's sample files: a header and a hash table of counts. */
#ifndef PP_OPROFILE_SAMPLE_FILE_H
#define PP_OPROFILE_SAMPLE_FILE_H

#include "libop/array.h"
#include "libop/buffer.h"
#include "libpp/oprofile/abi.h"

/** For an arc, the key is the caller's offset << 32 | the callee's. */
struct pp_key_count {
	uint64_t key;
	uint32_t count;
};

/** A zeroed one is empty. */
struct pp_sample_file {
	uint64_t header[PP_HEADER_FIELDS];    /* 0 for an absent field */
	OP_ARRAY(struct pp_key_count) counts; /* none is 0; keys may repeat */
};

#define PP_AUTO_SAMPLE_FILE OP_AUTO(pp_sample_file_free)

/**
 * Fill the zeroed @file, and free it after a failure too. @abi, which may be
 * NULL, is tried first and then the layouts of the usual machines, as a session
 * may be older than the `abi` beside it. @used, unless NULL, gets the one that
 * fits. @err's message is a reason, without the file's name.
 */
OP_MUST_CHECK int pp_sample_file_parse(struct pp_sample_file *file,
				       struct op_cursor in,
				       const struct pp_abi *abi,
				       struct pp_abi *used,
				       struct op_error *err);

/** Likewise for the file @name in @dir. */
OP_MUST_CHECK int pp_sample_file_read(struct pp_sample_file *file, int dir,
				      const char *name,
				      const struct pp_abi *abi,
				      struct pp_abi *used,
				      struct op_error *err);

/** Encode @file into the empty @out. False when memory runs out. */
OP_MUST_CHECK bool pp_sample_file_encode(const struct pp_sample_file *file,
					 const struct pp_abi *abi,
					 struct op_buffer *out);

void pp_sample_file_free(struct pp_sample_file *file);

#endif
