/* One sample file in, one out, as OProfile's own opimport does it. */
#include "libop/cleanup.h"
#include "libop/file.h"
#include "libpp/oprofile/import.h"
#include "libpp/oprofile/name.h"
#include "libpp/oprofile/sample_file.h"

#include <inttypes.h>
#include <libgen.h>

static int check_output(const char *path, const struct stat *input, bool force,
			struct op_error *err)
{
	struct stat output;
	if (lstat(path, &output) < 0)
		return 0;
	if (output.st_dev == input->st_dev && output.st_ino == input->st_ino)
		return op_reject(err, "%s is the input: give another --output",
				 path);
	if (!S_ISREG(output.st_mode))
		return op_reject(err,
				 "%s is not a regular file: give another "
				 "--output",
				 path);
	if (output.st_size && !force)
		return op_reject(err, "%s exists; --force replaces it", path);
	return 0;
}

static int write_output(const char *path, const struct op_buffer *bytes,
			mode_t mode, struct op_error *err)
{
	OP_AUTO_FREE char *copy = strdup(path);
	if (!copy)
		return op_out_of_memory(err);
	const char *parent = dirname(copy);
	if (op_directory_create(parent, 0777, err) < 0)
		return -1;
	OP_AUTO_CLOSE int dir = op_directory_open(AT_FDCWD, parent);
	if (dir < 0)
		return op_fail(err, errno, "cannot open %s", parent);
	return op_file_replace(dir, op_base_name(path), bytes->bytes,
			       bytes->size, mode, err);
}

int pp_import_file(const struct pp_import *import, const char *abi_path,
		   bool force, struct op_error *err)
{
	const char *input = import->input;
	if (op_ends_with(input, PP_JIT_SUFFIX)) {
		op_warn(import->progress, "%s: ELF needs no conversion", input);
		return 0;
	}
	struct stat status;
	if (stat(input, &status) < 0)
		return op_fail(err, errno, "cannot read %s", input);
	struct pp_abi given, used;
	if (abi_path && pp_abi_read(AT_FDCWD, abi_path, &given, err) < 0)
		return op_wrap(err, "cannot use --abi=%s", abi_path);
	PP_AUTO_SAMPLE_FILE struct pp_sample_file file = { 0 };
	if (pp_sample_file_read(&file, AT_FDCWD, input,
				abi_path ? &given : NULL, &used, err) < 0)
		return op_wrap(err, "cannot convert %s", input);

	/* The version stays, as CPU types are numbered by it. */
	uint32_t version = file.header[PP_FIELD_VERSION];
	struct pp_abi native = pp_abi_native(version);
	if (pp_abi_equal(&used, &native) && !force)
		return op_reject(err,
				 "%s has this machine's layout already; "
				 "--force converts it all the same",
				 input);
	if (check_output(import->output, &status, force, err) < 0)
		return -1;
	OP_AUTO_BUFFER struct op_buffer bytes = { 0 };
	if (!pp_sample_file_encode(&file, &native, &bytes))
		return op_out_of_memory(err);
	if (write_output(import->output, &bytes, (status.st_mode & 0666) | 0600,
			 err) < 0)
		return -1;
	op_warn(import->progress,
		"%s: %zu keys of format 0x%" PRIx32 ", from %s-endian",
		import->output, file.counts.count, version,
		used.big_endian ? "big" : "little");
	return 0;
}
