/* Enough of an ITT client for the tests, where Intel's is not installed. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct {
	const char *text;
	void *rest[4];
} __itt_string_handle;

typedef struct {
	int flags;
	__itt_string_handle name;
} __itt_domain;

typedef struct {
	unsigned long long d1, d2, d3;
} __itt_id;

static const __itt_id __itt_null;

#define ITT_CALLS(X)                                                        \
	X(task_begin,                                                       \
	  (__itt_domain *, __itt_id, __itt_id, __itt_string_handle *))      \
	X(task_begin_overlapped,                                            \
	  (__itt_domain *, __itt_id, __itt_id, __itt_string_handle *))      \
	X(task_begin_fn, (__itt_domain *, __itt_id, __itt_id, void *))      \
	X(task_end, (__itt_domain *))                                       \
	X(task_end_overlapped, (__itt_domain *, __itt_id))                  \
	X(frame_begin_v3, (__itt_domain *, __itt_id *))                     \
	X(frame_end_v3, (__itt_domain *, __itt_id *))                       \
	X(frame_submit_v3, (__itt_domain *, __itt_id *, unsigned long long, \
			    unsigned long long))                            \
	X(thread_set_name, (const char *))                                  \
	X(thread_ignore, (void))                                            \
	X(pause, (void))                                                    \
	X(resume, (void))                                                   \
	X(detach, (void))

#define DECLARE(name, parameters) static void(*__itt_##name) parameters;
ITT_CALLS(DECLARE)

/* As Intel's does before it has loaded the collector. Never freed. */
static __itt_domain *__itt_domain_create(const char *text)
{
	static __itt_domain domains[20000];
	static int count;
	__itt_domain *domain =
		&domains[__atomic_fetch_add(&count, 1, __ATOMIC_RELAXED)];
	*domain = (__itt_domain){ 1, { .text = text } };
	return domain;
}

#define __itt_string_handle_create(text) (&__itt_domain_create(text)->name)

__attribute__((constructor)) static void load_collector(void)
{
#define ENTRY(call, parameters) \
	{ .name = "__itt_" #call, .slot = &__itt_##call },
	static struct {
		const char *name;
		void *slot, *stub, *fallback;
		int group;
	} entries[] = { ITT_CALLS(ENTRY){ 0 } };
	static struct {
		char magic[8];
		long numbers[6];
		pthread_mutex_t mutex;
		void *library, *handler, *paths, *entries;
	} client = { .entries = entries };
	const char *path = getenv(sizeof(void *) == 8 ? "INTEL_LIBITTNOTIFY64"
						      : "INTEL_LIBITTNOTIFY32");
	void *library = path ? dlopen(path, RTLD_LAZY) : NULL;
	if (!library)
		abort();
	((void (*)(void *, int))dlsym(library, "__itt_api_init"))(&client, -1);
}
