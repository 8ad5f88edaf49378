#include "libop/store/layout.h"

#include "libop/cleanup.h"
#include "libop/file.h"
#include "libop/store/block.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define EPOCH_DIGITS 8
#define LAST_EPOCH 99999999

void op_sample_file_name(char name[static OP_SAMPLE_FILE_NAME_SIZE],
			 uint32_t id, const char *path)
{
	snprintf(name, OP_SAMPLE_FILE_NAME_SIZE,
		 "%" PRIu32 "-%.48s" OP_SAMPLES_SUFFIX, id, op_base_name(path));
	/* Sessions get copied to FAT cards and through shells. */
	for (; *name; name++)
		if ((!isalnum((unsigned char)*name) && !strchr("+-.", *name)) ||
		    (unsigned char)*name > 127)
			*name = '_';
}

uint32_t op_sample_file_image(const char *name)
{
	char *end;
	unsigned long long id = strtoull(name, &end, 10);
	return isdigit((unsigned char)*name) && *end == '-' &&
			       op_ends_with(name, OP_SAMPLES_SUFFIX)
		       ? (uint32_t)OP_MIN(id, OP_NONE)
		       : OP_NONE;
}

int op_list_epochs(int session, op_list *names, struct op_error *err)
{
	OP_AUTO_LIST op_list all = { 0 };
	if (op_directory_list(session, ".", &all, err) < 0)
		return -1;
	OP_EACH(name, &all)
		if (strspn(*name, "0123456789") == EPOCH_DIGITS &&
		    !(*name)[EPOCH_DIGITS] && !op_list_add(names, *name))
			return op_out_of_memory(err);
	return 0;
}

static int write_session_file(int session, struct op_error *err)
{
	if (faccessat(session, OP_SESSION_FILE, F_OK, 0) == 0)
		return 0;
	char uuid[40];
	OP_AUTO_BUFFER struct op_buffer payload = { 0 };
	OP_AUTO_BUFFER struct op_buffer file = { 0 };
	op_put_string(&payload,
		      op_file_read_line("/proc/sys/kernel/random/uuid", uuid,
					sizeof(uuid)));
	op_block_put(&file, OP_BLOCK_SESSION, &payload);
	if (file.failed)
		return op_out_of_memory(err);
	OP_AUTO_CLOSE int parent = op_directory_open(session, "..");
	if (parent < 0 || fsync(parent) < 0)
		return op_fail(err, errno, "cannot sync its directory");
	return op_file_replace(session, OP_SESSION_FILE, file.bytes, file.size,
			       0600, err);
}

static int make_and_open(int parent, const char *name, struct op_error *err)
{
	if (mkdirat(parent, name, 0700) < 0 && errno != EEXIST)
		return op_fail(err, errno, "cannot create %s", name);
	int fd = openat(parent, name,
			O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return fd < 0 ? op_fail(err, errno, "cannot open %s", name) : fd;
}

static int add_epoch(struct op_epoch_directory *directory, const char *path,
		     struct op_error *err)
{
	OP_AUTO_LIST op_list epochs = { 0 };
	if (write_session_file(directory->session, err) < 0 ||
	    op_list_epochs(directory->session, &epochs, err) < 0)
		return -1;
	unsigned long last =
		epochs.count ? strtoul(epochs.items[epochs.count - 1], NULL, 10)
			     : 0;
	if (last == LAST_EPOCH)
		return op_reject(err, "it has no epoch number left");
	directory->path = op_format("%s/%0*lu", path, EPOCH_DIGITS, last + 1);
	if (!directory->path)
		return op_out_of_memory(err);
	directory->epoch = make_and_open(directory->session,
					 op_base_name(directory->path), err);
	return directory->epoch < 0 ? -1 : 0;
}

int op_epoch_directory_create(struct op_epoch_directory *directory,
			      const char *path, struct op_error *err)
{
	*directory = OP_EPOCH_DIRECTORY_CLOSED;
	directory->session = make_and_open(AT_FDCWD, path, err);
	if (directory->session < 0)
		return -1;
	if (add_epoch(directory, path, err) < 0)
		return op_wrap(err, "cannot write the session %s", path);
	return 0;
}

void op_epoch_directory_close(struct op_epoch_directory *directory)
{
	op_close_at(&directory->session);
	op_close_at(&directory->epoch);
	free(OP_TAKE(directory->path));
}
