/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The ITT functions, and the entry by which a client binds them. */
#include "agents/itt/names.h"
#include "agents/itt/spans.h"
#include "agents/itt/support.h"

#include <string.h>

#define SCOPE_HOST 1
#define END_IS_NOW UINT64_MAX

/*
 * By name: an overlapped task that once ended on another thread says nothing of
 * what its first thread does, so it labels samples no more.
 */
static bool travels[ITT_MAX_NAMES];

static unsigned long long now(void)
{
	return itt_now();
}

static __attribute__((noinline)) void drop_stale(struct itt_thread *thread)
{
	__atomic_store_n(&thread->has_stale_task, false, __ATOMIC_SEQ_CST);
	for (uint32_t i = thread->depth; i--;)
		if (thread->open[i].span &&
		    !itt_span_is_open(thread->open[i].span))
			itt_close(thread, i, ITT_ABANDON, now());
}

static inline struct itt_thread *enter(void)
{
	struct itt_thread *thread = itt_enter_thread();
	if (thread && ITT_LOAD(thread->has_stale_task))
		drop_stale(thread);
	return thread;
}

static inline void leave(struct itt_thread *const *thread)
{
	if (*thread)
		itt_leave();
}

/* Declare `thread` for the rest of the function, or return from it. */
#define WITH_THREAD                                                          \
	__attribute__((cleanup(leave))) struct itt_thread *thread = enter(); \
	if (!thread)                                                         \
	return

static struct itt_domain *domain_create(const char *text)
{
	if (!itt_enter())
		return itt_intern(NULL);
	struct itt_domain *domain = itt_intern(text);
	itt_leave();
	return domain;
}

static struct itt_string *string_handle_create(const char *text)
{
	return &domain_create(text)->name;
}

static inline void begin_nested(struct itt_domain *domain,
				struct itt_string *name, const void *function)
{
	WITH_THREAD;
	struct itt_subject subject = { ITT_NAME_TASK,
				       itt_canonical(&domain->name),
				       itt_canonical(name), function };
	uint32_t id = itt_name_id(&subject);
	itt_open(thread,
		 (struct itt_open_task){ now(), 0, subject.domain, id });
}

static void task_begin(struct itt_domain *domain, struct itt_id id,
		       struct itt_id parent, struct itt_string *name)
{
	(void)id, (void)parent;
	begin_nested(domain, name, NULL);
}

static void task_begin_fn(struct itt_domain *domain, struct itt_id id,
			  struct itt_id parent, const void *function)
{
	(void)id, (void)parent;
	begin_nested(domain, NULL, function);
}

/* Each domain nests on its own: a poll loop ends its queues in any order. */
static void task_end(struct itt_domain *domain)
{
	WITH_THREAD;
	const struct itt_string *wanted = itt_canonical(&domain->name);
	for (uint32_t i = thread->depth; i--;) {
		if (thread->open[i].domain == wanted) {
			itt_close(thread, i, ITT_CLOSE, now());
			return;
		}
	}
}

/* A second begin of an open span is ignored. */
static void begin_span(struct itt_thread *thread, uint64_t key, uint32_t name,
		       bool labels)
{
	if (itt_span_is_open(key))
		return;
	uint64_t begin = now();
	itt_span_add(key,
		     (struct itt_span){ begin, labels ? thread : NULL, name });
	itt_emit(thread, begin, itt_word(ITT_SPAN_BEGIN, name, 0));
	if (labels)
		itt_open(thread,
			 (struct itt_open_task){ begin, key, NULL, name });
}

static uint64_t span_end_word(uint32_t name, uint64_t begin, uint64_t end)
{
	uint64_t duration = end - begin;
	return itt_word(ITT_SPAN_END, name,
			duration < ITT_MAX_VALUE ? duration : ITT_MAX_VALUE);
}

static void end_span(struct itt_thread *thread, uint64_t key)
{
	struct itt_span span;
	if (!itt_span_take(key, &span))
		return;
	uint64_t end = now();
	itt_emit(thread, end, span_end_word(span.name, span.begin, end));
	if (span.owner == thread) {
		for (uint32_t i = thread->depth; i--;)
			if (thread->open[i].span == key)
				itt_close(thread, i, ITT_CLOSE, end);
	} else if (span.owner) {
		ITT_STORE(travels[span.name], true);
		ITT_STORE(span.owner->has_stale_task, true);
	}
}

static void task_begin_overlapped(struct itt_domain *domain, struct itt_id id,
				  struct itt_id parent, struct itt_string *name)
{
	(void)parent;
	WITH_THREAD;
	struct itt_subject subject = { ITT_NAME_TASK,
				       itt_canonical(&domain->name),
				       itt_canonical(name), NULL };
	uint32_t name_id = itt_name_id(&subject);
	begin_span(thread, itt_span_key(ITT_NAME_TASK, subject.domain, &id),
		   name_id, !ITT_LOAD(travels[name_id]));
}

static void task_end_overlapped(struct itt_domain *domain, struct itt_id id)
{
	WITH_THREAD;
	end_span(thread, itt_span_key(ITT_NAME_TASK,
				      itt_canonical(&domain->name), &id));
}

static uint32_t frame_name(struct itt_domain *domain)
{
	return itt_name_id(&(struct itt_subject){
		.kind = ITT_NAME_FRAME, .name = itt_canonical(&domain->name) });
}

static uint64_t frame_key(struct itt_domain *domain, const struct itt_id *id)
{
	return itt_span_key(ITT_NAME_FRAME, itt_canonical(&domain->name), id);
}

static void frame_begin(struct itt_domain *domain, const struct itt_id *id)
{
	WITH_THREAD;
	begin_span(thread, frame_key(domain, id), frame_name(domain), false);
}

static void frame_end(struct itt_domain *domain, const struct itt_id *id)
{
	WITH_THREAD;
	end_span(thread, frame_key(domain, id));
}

static void frame_submit(struct itt_domain *domain, const struct itt_id *id,
			 unsigned long long begin, unsigned long long end)
{
	(void)id;
	WITH_THREAD;
	uint32_t name = frame_name(domain);
	uint64_t time = now();
	if (end == END_IS_NOW)
		end = time;
	if (end < begin)
		return;
	itt_emit(thread, time, itt_word(ITT_SPAN_BEGIN, name, 0));
	itt_emit(thread, time, span_end_word(name, begin, end));
}

static void thread_set_name(const char *text)
{
	WITH_THREAD;
	thread->name = itt_name_id(&(struct itt_subject){
		.kind = ITT_NAME_THREAD, .name = &itt_intern(text)->name });
	itt_describe_thread(thread);
}

static void thread_ignore(void)
{
	WITH_THREAD;
	thread->ignored = true;
	itt_describe_thread(thread);
}

static void set_paused(bool paused, bool for_good)
{
	if (!itt_enter())
		return;
	struct itt_guard guard = itt_lock();
	itt_area_pause(paused, for_good);
	itt_unlock(&guard);
	itt_leave();
}

static void pause_all(void)
{
	set_paused(true, false);
}

static void resume_all(void)
{
	set_paused(false, false);
}

static void detach(void)
{
	set_paused(true, true);
}

static void pause_scoped(int scope)
{
	if (scope & SCOPE_HOST)
		pause_all();
}

static void resume_scoped(int scope)
{
	if (scope & SCOPE_HOST)
		resume_all();
}

static const struct {
	const char *name;
	itt_function *function;
} functions[] = {
	{ "__itt_detach", detach },
	{ "__itt_domain_create", (itt_function *)domain_create },
	{ "__itt_frame_begin_v3", (itt_function *)frame_begin },
	{ "__itt_frame_end_v3", (itt_function *)frame_end },
	{ "__itt_frame_submit_v3", (itt_function *)frame_submit },
	{ "__itt_get_timestamp", (itt_function *)now },
	{ "__itt_pause", pause_all },
	{ "__itt_pause_scoped", (itt_function *)pause_scoped },
	{ "__itt_resume", resume_all },
	{ "__itt_resume_scoped", (itt_function *)resume_scoped },
	{ "__itt_string_handle_create", (itt_function *)string_handle_create },
	{ "__itt_task_begin", (itt_function *)task_begin },
	{ "__itt_task_begin_fn", (itt_function *)task_begin_fn },
	{ "__itt_task_begin_overlapped",
	  (itt_function *)task_begin_overlapped },
	{ "__itt_task_end", (itt_function *)task_end },
	{ "__itt_task_end_overlapped", (itt_function *)task_end_overlapped },
	{ "__itt_thread_ignore", thread_ignore },
	{ "__itt_thread_set_name", (itt_function *)thread_set_name },
};

/* Called once by each copy of the client in the process. */
__attribute__((visibility("default"))) void
bind_client(struct itt_client *client, int groups) __asm__("__itt_api_init");

void bind_client(struct itt_client *client, int groups)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	(void)groups;
	pthread_once(&once, itt_threads_init);
	for (struct itt_entry *entry = client->entries; entry->name; entry++) {
		itt_function *chosen = entry->fallback;
		for (size_t i = 0; i < ITT_COUNT_OF(functions); i++)
			if (strcmp(entry->name, functions[i].name) == 0)
				chosen = functions[i].function;
		ITT_STORE(*entry->slot, chosen);
	}
}
