#include "libop/store/flush.h"

#include "libop/cleanup.h"
#include "libop/file.h"

#include <stdio.h>
#include <sys/statvfs.h>

#define CREATE (O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC)
/* Files written before any is synced, so that they share a journal commit. */
#define BATCH 32
#define MAX_COPY_SIZE (UINT64_C(2) << 30)
#define MAX_RESERVE (UINT64_C(1) << 30)

static int write_batch(const struct op_flush_piece *pieces, size_t count,
		       const struct op_epoch_directory *directory,
		       struct op_error *err)
{
	int fds[BATCH];
	int result = 0;
	size_t opened = 0;
	for (; opened < count && result == 0; opened++) {
		const struct op_flush_piece *piece = &pieces[opened];
		int fd = openat(directory->epoch, piece->file, CREATE, 0600);
		fds[opened] = fd;
		if (fd < 0 ||
		    op_write_all(fd, piece->bytes.bytes, piece->bytes.size,
				 (int64_t)piece->offset) < 0)
			result = op_fail(err, errno, "cannot write %s/%s",
					 directory->path, piece->file);
		else /* only a hint, to start the writing now */
			sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
	}
	for (size_t i = 0; i < opened; i++) {
		if (result == 0 && fdatasync(fds[i]) < 0)
			result = op_fail(err, errno, "cannot sync %s/%s",
					 directory->path, pieces[i].file);
		op_close_at(&fds[i]);
	}
	return result;
}

static int sync_directories(const struct op_epoch_directory *directory,
			    struct op_error *err)
{
	if (fsync(directory->epoch) < 0 || fsync(directory->session) < 0)
		return op_fail(err, errno, "cannot sync %s", directory->path);
	return 0;
}

int op_flush_write(const struct op_flush *flush,
		   const struct op_epoch_directory *directory,
		   struct op_error *err)
{
	const struct op_flush_piece *pieces = flush->pieces.items;
	size_t commit = flush->pieces.count - 1;
	bool new_files = false;
	for (size_t i = 0; i < commit; i++)
		new_files |= pieces[i].offset == 0;

	for (size_t done = 0; done < commit; done += BATCH)
		if (write_batch(pieces + done, OP_MIN(commit - done, BATCH),
				directory, err) < 0)
			return -1;
	if ((new_files && sync_directories(directory, err) < 0) ||
	    write_batch(pieces + commit, 1, directory, err) < 0)
		return -1;
	if (flush->closes_epoch) {
		/* It only helps to notice a cut index: no loss if it fails. */
		int marker =
			openat(directory->epoch, OP_CLOSED_FILE, CREATE, 0600);
		op_close_at(&marker);
	}
	return 0;
}

/* By file, with the index last, and then by place. */
static int compare_pieces(const void *left, const void *right)
{
	const struct op_flush_piece *a = left, *b = right;
	int order = !strcmp(a->file, OP_INDEX_FILE) -
		    !strcmp(b->file, OP_INDEX_FILE);
	if (!order)
		order = strcmp(a->file, b->file);
	return order ? order : OP_COMPARE(a->offset, b->offset);
}

bool op_flush_join(struct op_flush *flush, struct op_flush *next)
{
	if (!OP_RESERVE(&flush->pieces,
			flush->pieces.count + next->pieces.count))
		return false;
	OP_EACH(piece, &next->pieces)
		flush->pieces.items[flush->pieces.count++] = *piece;
	next->pieces.count = 0;
	flush->closes_epoch = next->closes_epoch;

	OP_SORT(&flush->pieces, compare_pieces);
	struct op_flush_piece *last = NULL;
	bool room = true;
	size_t kept = 0;
	OP_EACH(piece, &flush->pieces) {
		if (!last || strcmp(last->file, piece->file) != 0) {
			last = &flush->pieces.items[kept++];
			*last = *piece;
			continue;
		}
		op_put_bytes(&last->bytes, piece->bytes.bytes,
			     piece->bytes.size);
		room = room && !last->bytes.failed;
		op_buffer_free(&piece->bytes);
	}
	flush->pieces.count = kept;
	return room;
}

void op_flush_free(struct op_flush *flush)
{
	OP_EACH(piece, &flush->pieces)
		op_buffer_free(&piece->bytes);
	op_array_free(&flush->pieces);
	flush->closes_epoch = false;
}

/* Anyone can make up binaries, so copies leave a part of the disk free. */
static bool leaves_room(int dir, uint64_t size)
{
	struct statvfs disk;
	if (fstatvfs(dir, &disk) < 0 || !disk.f_blocks)
		return true;
	uint64_t reserve = OP_MIN((uint64_t)disk.f_blocks * disk.f_frsize / 20,
				  MAX_RESERVE);
	return (uint64_t)disk.f_bavail * disk.f_frsize >= size + reserve;
}

int op_store_copy_image(int session, const struct op_identity *identity,
			const struct op_extent *contents, struct op_error *err)
{
	static const char temporary[] = "copy.tmp";
	char name[OP_IDENTITY_TEXT_SIZE];
	op_identity_text(identity, name);
	bool created = mkdirat(session, OP_COPIES_DIRECTORY, 0700) == 0;
	OP_AUTO_CLOSE int copies =
		op_directory_open(session, OP_COPIES_DIRECTORY);
	if (copies < 0 || (created && fsync(session) < 0))
		return op_fail(err, errno,
			       "cannot create " OP_COPIES_DIRECTORY);
	if (faccessat(copies, name, F_OK, 0) == 0)
		return 0;
	if (contents->size > MAX_COPY_SIZE)
		return op_reject(err, "it is larger than 2 GiB");
	if (!leaves_room(copies, contents->size))
		return op_reject(err, "the disk is nearly full");
	OP_AUTO_CLOSE int fd =
		openat(copies, temporary, CREATE | O_TRUNC, 0600);
	if (fd >= 0 && op_extent_copy(contents, fd) && fsync(fd) == 0 &&
	    renameat(copies, temporary, copies, name) == 0 &&
	    fsync(copies) == 0)
		return 0;
	op_fail(err, errno, "cannot write " OP_COPIES_DIRECTORY "/%s", name);
	unlinkat(copies, temporary, 0);
	return -1;
}
