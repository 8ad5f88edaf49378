/*
 * jit WORD...: a JIT whose one function is put at one address under each name
 * in turn, and run. The words are taken in order:
 *
 *   map, dump, agent   list the code in a perf map, a jitdump or with
 * libopagent buffered           write the list only at exit twice map the code
 * from a memfd, once to write and once to run pause              create "ready"
 * and wait for "go" unload             tell libopagent that the code is gone
 *   -                  run the code without announcing it
 *   NAME               announce the code, at line 7 of NAME.src, and run it
 */
#include "hot.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef WITH_AGENT
#include "agents/opagent/opagent.h"
static op_agent_t agent;
#endif

#define SIZE 4096
#define LINE 7

/* Both count their argument down, inside a frame. */
#ifdef __aarch64__
static const uint32_t body[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
				 0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#else
static const uint8_t body[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
				0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
#endif

static FILE *map, *dump;
static int buffered;
static char *code;

static void make_code(int twice)
{
	int fd = twice ? memfd_create("doublemapper", 0) : -1;
	int flags = twice ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS;
	if (twice && ftruncate(fd, SIZE) < 0)
		exit(1);
	code = mmap(NULL, SIZE,
		    PROT_READ | PROT_EXEC | (twice ? 0 : PROT_WRITE), flags, fd,
		    0);
	memcpy(twice ? mmap(NULL, SIZE, PROT_WRITE, flags, fd, 0) : code, body,
	       sizeof(body));
	__builtin___clear_cache(code, code + SIZE);
}

static FILE *create(const char *prefix, const char *suffix)
{
	char path[64];
	snprintf(path, sizeof(path), "%s%d%s", prefix, (int)getpid(), suffix);
	FILE *file = fopen(path, "w+");
	if (!file)
		exit(1);
	return file;
}

static void put(uint64_t value, int wide)
{
	uint32_t narrow = value;
	fwrite(wide ? (void *)&value : &narrow, wide ? 8 : 4, 1, dump);
}

static void put_header(uint32_t type, size_t size)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	put(type, 0);
	put(size, 0);
	put(now.tv_sec * UINT64_C(1000000000) + now.tv_nsec, 1);
}

static void begin_dump(void)
{
	dump = create("jit-", ".dump");
	const uint32_t fields[] = { 0x4A695444, 1, 40,
				    sizeof(*body) == 1 ? 62 : 183 };
	fwrite(fields, sizeof(fields), 1, dump);
	put_header(0, getpid());
	put(0, 1);
	fflush(dump);
	if (mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump),
		 0) == MAP_FAILED)
		exit(1);
}

static void dump_code(const char *name, const char *file)
{
	static uint64_t index;
	put_header(2, 16 + 16 + 16 + strlen(file) + 1);
	put((uintptr_t)code, 1);
	put(1, 1);
	put((uintptr_t)code, 1);
	put(LINE, 0);
	put(0, 0);
	fwrite(file, strlen(file) + 1, 1, dump);

	put_header(0, 16 + 40 + strlen(name) + 1 + sizeof(body));
	put(getpid(), 0);
	put(getpid(), 0);
	const uint64_t fields[] = { (uintptr_t)code, (uintptr_t)code,
				    sizeof(body), index++ };
	fwrite(fields, sizeof(fields), 1, dump);
	fwrite(name, strlen(name) + 1, 1, dump);
	fwrite(body, sizeof(body), 1, dump);
}

static void announce(const char *name)
{
	char file[256];
	snprintf(file, sizeof(file), "%s.src", name);
	if (map)
		fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(body),
			name);
	if (dump)
		dump_code(name, file);
	if (!buffered)
		fflush(NULL);
#ifdef WITH_AGENT
	struct debug_line_info line = { (unsigned long)code, LINE, file };
	if (op_write_native_code(agent, name, (uintptr_t)code, NULL,
				 sizeof(body)) < 0 ||
	    op_write_debug_line_info(agent, code, 1, &line) < 0)
		exit(1);
#endif
}

static __attribute__((noinline)) void run(void)
{
	for (long end = cpu_milliseconds() + 150; cpu_milliseconds() < end;)
		((void (*)(long))code)(1000000);
}

static void take(const char *word)
{
	if (strcmp(word, "map") == 0) {
		map = create("/tmp/perf-", ".map");
	} else if (strcmp(word, "dump") == 0) {
		begin_dump();
#ifdef WITH_AGENT
	} else if (strcmp(word, "agent") == 0) {
		agent = op_open_agent();
	} else if (strcmp(word, "unload") == 0) {
		op_unload_native_code(agent, (uintptr_t)code);
#endif
	} else if (strcmp(word, "buffered") == 0) {
		buffered = 1;
	} else if (strcmp(word, "twice") == 0) {
		make_code(1);
	} else if (strcmp(word, "pause") == 0) {
		close(creat("ready", 0666));
		while (access("go", F_OK) < 0)
			usleep(5000);
	} else {
		if (!code)
			make_code(0);
		if (strcmp(word, "-") != 0)
			announce(word);
		run();
	}
}

int main(int argc, char **argv)
{
	FILE *pids = fopen("pids", "a");
	if (pids) {
		fprintf(pids, "%d\n", (int)getpid());
		fclose(pids);
	}
	for (int i = 1; i < argc; i++)
		take(argv[i]);
	return 0;
}
