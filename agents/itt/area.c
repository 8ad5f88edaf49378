/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "agents/itt/area.h"

#include "agents/itt/support.h"

#include <fcntl.h>
#include <linux/memfd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RING_SIZE (ITT_RING_EVENTS * sizeof(struct itt_event))
#define CHUNK_SIZE (ITT_CHUNK_EVENTS * sizeof(struct itt_event))
/* Older events give their memory back, so a calm thread takes little. */
#define KEEP_EVENTS (2 * ITT_SECOND)
/* A recorder sleeps until the kernel has a kilobyte or so to tell it. */
#define ANNOUNCEMENTS 12

pthread_mutex_t itt_mutex = PTHREAD_MUTEX_INITIALIZER;

static struct {
	struct itt_area *area; /* NULL until it is needed */
	int fd;
	struct stat status;
} file;

static const struct itt_name *names[ITT_MAX_NAMES];
static uint32_t name_count = 1;
static bool is_paused, is_detached;

/* Programs close descriptors that they never opened, and reuse the numbers. */
static bool descriptor_is_ours(void)
{
	struct stat now;
	return fstat(file.fd, &now) == 0 && now.st_dev == file.status.st_dev &&
	       now.st_ino == file.status.st_ino;
}

/* Map @size new bytes at @offset. Past the size limit, the signal would kill.
 */
static void *extend(uint64_t offset, size_t size)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) < 0 ||
	    (limit.rlim_cur != RLIM_INFINITY &&
	     limit.rlim_cur < offset + size) ||
	    !descriptor_is_ours() ||
	    ftruncate(file.fd, (off_t)(offset + size)) < 0)
		return NULL;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
			    file.fd, (off_t)offset);
	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, size, MADV_DONTDUMP);
	return memory;
}

static int inherited_socket(void)
{
	const char *text = secure_getenv(ITT_SOCKET_VARIABLE);
	if (!text)
		return -1;
	char *rest;
	int fd = (int)strtol(text, &rest, 10);
	struct stat status;
	return *rest == ':' && fstat(fd, &status) == 0 &&
			       S_ISSOCK(status.st_mode) &&
			       status.st_ino == strtoull(rest + 1, NULL, 10)
		       ? fd
		       : -1;
}

static void hand_over(int socket)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(int))];
	} control = { .bytes = { 0 } };
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &file.fd, sizeof(int));
	struct iovec byte = { "", 1 };
	struct msghdr message = { .msg_iov = &byte,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void announce(void)
{
	int socket = inherited_socket();
	if (socket >= 0)
		hand_over(socket);
	void *page = NULL;
	for (int i = 0; i < ANNOUNCEMENTS && page != MAP_FAILED; i++)
		page = mmap(page, 1, PROT_READ | PROT_EXEC,
			    MAP_PRIVATE | (page ? MAP_FIXED : 0), file.fd,
			    (off_t)file.fd * ITT_DESCRIPTOR_STEP);
	if (page != MAP_FAILED)
		madvise(page, 1, MADV_DONTFORK);
}

static void log_pause(struct itt_area *area)
{
	uint32_t count = area->header.pause_count;
	if ((count & 1) == is_paused)
		return;
	area->pauses[count % ITT_PAUSE_LOG] = itt_now();
	ITT_STORE(area->header.pause_count, count + 1);
}

/* Not in place of a closed standard stream, to which the program may write. */
static int create_file(void)
{
	int fd = (int)syscall(SYS_memfd_create, ITT_FILE_NAME, MFD_CLOEXEC);
	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return moved;
}

static bool open_file(void)
{
	if (file.area)
		return true;
	if ((file.fd = create_file()) < 0)
		return false;
	struct itt_area *area = fstat(file.fd, &file.status) == 0
					? extend(0, ITT_RINGS_OFFSET)
					: NULL;
	if (!area) {
		close(file.fd);
		return false;
	}
	area->header = (struct itt_header){
		.created = itt_now(),
		.ring_events = ITT_RING_EVENTS,
	};
	for (uint32_t id = 1; id < name_count; id++)
		area->names[id] = *names[id];
	log_pause(area);
	ITT_STORE(file.area, area);
	announce();
	return true;
}

bool itt_area_add_ring(struct itt_ring *ring)
{
	if (!open_file())
		return false;
	uint32_t index = file.area->header.ring_count;
	if (index == ITT_MAX_RINGS)
		return false;
	ring->events =
		extend(itt_ring_offset(index, ITT_RING_EVENTS), RING_SIZE);
	if (!ring->events)
		return false;
	ring->state = &file.area->rings[index];
	ring->head = ring->tail = 0;
	ITT_STORE(file.area->header.ring_count, index + 1);
	return true;
}

void itt_area_remove_ring(struct itt_ring *ring)
{
	if (ring->events)
		munmap(ring->events, RING_SIZE);
	ring->events = NULL;
}

static uint64_t *chunk_time(struct itt_ring *ring, uint32_t position)
{
	return &ring->chunk_times[position / ITT_CHUNK_EVENTS %
				  ITT_RING_CHUNKS];
}

static struct itt_event *drop_chunk(struct itt_ring *ring)
{
	struct itt_event *chunk = &ring->events[ring->tail % ITT_RING_EVENTS];
	ring->tail += ITT_CHUNK_EVENTS;
	/* A reader that saw any later write must also see this one. */
	ITT_STORE(ring->state->tail, ring->tail);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return chunk;
}

void itt_ring_start_chunk(struct itt_ring *ring, uint64_t now)
{
	int saved_errno = errno;
	if (ring->head - ring->tail == ITT_RING_EVENTS)
		drop_chunk(ring);
	*chunk_time(ring, ring->head) = now;
	/* Two at a time: it shrinks, yet no call takes long. */
	for (int i = 0; i < 2 && ring->tail != ring->head; i++)
		if (now - *chunk_time(ring, ring->tail + ITT_CHUNK_EVENTS) >
		    KEEP_EVENTS)
			madvise(drop_chunk(ring), CHUNK_SIZE, MADV_REMOVE);
	errno = saved_errno;
}

uint32_t itt_area_add_name(const struct itt_name *name)
{
	struct itt_name *copy =
		name_count < ITT_MAX_NAMES ? malloc(sizeof(*copy)) : NULL;
	if (!copy)
		return 0;
	*copy = *name;
	uint32_t id = name_count++;
	names[id] = copy;
	if (file.area)
		file.area->names[id] = *name;
	return id;
}

void itt_area_pause(bool paused, bool for_good)
{
	is_detached |= for_good;
	is_paused = paused || is_detached;
	if (open_file())
		log_pause(file.area);
}

void itt_area_count_dropped(void)
{
	struct itt_area *area = ITT_LOAD(file.area);
	if (area)
		__atomic_fetch_add(&area->header.dropped, 1, __ATOMIC_RELAXED);
}

void itt_area_leave(void)
{
	if (!file.area)
		return;
	munmap(file.area, ITT_RINGS_OFFSET);
	file.area = NULL;
	if (descriptor_is_ours())
		close(file.fd);
}
