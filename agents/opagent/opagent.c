/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * The announcements become a jitdump in a memfd, so there is no directory to
 * agree on and nothing to clean up. The recorder finds it by its executable
 * mapping. It holds no code bytes, and an unloading is a load with no size and
 * no name.
 */
#include "agents/opagent/opagent.h"

#include <errno.h>
#include <linux/memfd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAGIC 0x4A695444
/* Tells the recorder that lines follow their code. */
#define SIGNATURE 0x4F504147
#define CODE_LOAD 0
#define DEBUG_INFO 2
/* A recorder is woken by a few mappings, not by one. */
#define MARKERS 4

struct file_header {
	uint32_t magic, version, size, machine, padding, pid;
	uint64_t time, flags;
};

struct record_header {
	uint32_t type, size;
	uint64_t time;
};

struct code_load {
	uint32_t pid, tid;
	uint64_t vma, address, size, index;
};

struct line_entry {
	uint64_t address;
	uint32_t line, discriminator;
};

/** A record that is being put together; it starts with room for its header. */
struct record {
	FILE *stream;
	char *bytes;
	size_t size;
};

static struct dump {
	pthread_mutex_t lock;
	int fd;
	off_t size;
	uint64_t loads;
} dump = { .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 };

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void lock(void)
{
	pthread_mutex_lock(&dump.lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&dump.lock);
}

static void leave_dump_to_parent(void)
{
	if (dump.fd >= 0)
		close(dump.fd);
	dump.fd = -1;
	unlock();
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(lock, unlock, leave_dump_to_parent);
}

/* After a failure, the next record overwrites what was written of this one. */
static int append(const void *bytes, size_t size)
{
	errno = ENOSPC;
	if (pwrite(dump.fd, bytes, size, dump.size) != (ssize_t)size)
		return -1;
	dump.size += (off_t)size;
	return 0;
}

static int map_markers(void)
{
	for (int i = 0; i < MARKERS; i++) {
		void *marker = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE,
				    dump.fd, 0);
		if (marker == MAP_FAILED)
			return -1;
		madvise(marker, 1, MADV_DONTFORK);
	}
	return 0;
}

static int create_dump(void)
{
	if (dump.fd >= 0)
		return 0;
	struct file_header header = { .magic = MAGIC,
				      .version = 1,
				      .size = sizeof(header),
				      .padding = SIGNATURE,
				      .pid = getpid(),
				      .time = now() };
	char name[32];
	snprintf(name, sizeof(name), "jit-%d.dump", (int)getpid());
	dump.fd = (int)syscall(SYS_memfd_create, name, MFD_CLOEXEC);
	dump.size = 0;
	if (dump.fd < 0)
		return -1;
	if (append(&header, sizeof(header)) == 0 && map_markers() == 0)
		return 0;
	close(dump.fd);
	dump.fd = -1;
	return -1;
}

static int invalid(void)
{
	errno = EINVAL;
	return -1;
}

static void put(const struct record *record, const void *bytes, size_t size)
{
	fwrite(bytes, size, 1, record->stream);
}

static int begin(struct record *record, op_agent_t agent)
{
	if (agent != &dump)
		return invalid();
	record->stream = open_memstream(&record->bytes, &record->size);
	if (!record->stream)
		return -1;
	put(record, &(struct record_header){ 0 }, sizeof(struct record_header));
	return 0;
}

static int finish(struct record *record, uint32_t type)
{
	int result = ferror(record->stream) ? -1 : 0;
	if (fclose(record->stream) == 0 && result == 0) {
		lock();
		struct record_header header = { type, record->size, now() };
		memcpy(record->bytes, &header, sizeof(header));
		result = create_dump() < 0
				 ? -1
				 : append(record->bytes, record->size);
		unlock();
	} else {
		result = -1;
	}
	free(record->bytes);
	return result;
}

op_agent_t op_open_agent(void)
{
	lock();
	int result = create_dump();
	unlock();
	return result < 0 ? NULL : &dump;
}

int op_close_agent(op_agent_t hdl)
{
	return hdl == &dump ? 0 : invalid();
}

int op_write_native_code(op_agent_t hdl, char const *symbol_name, uint64_t vma,
			 void const *code, unsigned int code_size)
{
	(void)code;
	struct record record;
	if (!symbol_name)
		return invalid();
	if (begin(&record, hdl) < 0)
		return -1;
	struct code_load load = { getpid(), syscall(SYS_gettid), vma,
				  vma,	    code_size,		 0 };
	lock();
	load.index = dump.loads++;
	unlock();
	put(&record, &load, sizeof(load));
	put(&record, symbol_name, strlen(symbol_name) + 1);
	return finish(&record, CODE_LOAD);
}

int op_write_debug_line_info(op_agent_t hdl, void const *code, size_t nr_entry,
			     struct debug_line_info const *compile_map)
{
	struct record record;
	if (nr_entry && !compile_map)
		return invalid();
	if (begin(&record, hdl) < 0)
		return -1;
	const uint64_t table[] = { (uintptr_t)code, nr_entry };
	put(&record, table, sizeof(table));
	for (size_t i = 0; i < nr_entry; i++) {
		const struct debug_line_info *info = &compile_map[i];
		const char *file = info->filename ? info->filename : "";
		struct line_entry entry = { info->vma, info->lineno, 0 };
		put(&record, &entry, sizeof(entry));
		put(&record, file, strlen(file) + 1);
	}
	return finish(&record, DEBUG_INFO);
}

int op_unload_native_code(op_agent_t hdl, uint64_t vma)
{
	return op_write_native_code(hdl, "", vma, NULL, 0);
}

int op_major_version(void)
{
	return 1;
}

int op_minor_version(void)
{
	return 0;
}
