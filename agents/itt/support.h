/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The lock, the clock and small helpers. libop's have another licence. */
#ifndef ITT_SUPPORT_H
#define ITT_SUPPORT_H

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <time.h>

#define ITT_SECOND UINT64_C(1000000000)
#define ITT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t itt_now(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * ITT_SECOND + now.tv_nsec;
}

/** Take one more @word into @hash. */
static inline uint64_t itt_mix(uint64_t hash, uint64_t word)
{
	uint64_t product = (hash ^ word) * UINT64_C(0xbf58476d1ce4e5b9);
	return product ^ product >> 31;
}

/** Guards all that threads share, for first uses alone. No reader takes it. */
extern pthread_mutex_t itt_mutex;

struct itt_guard {
	int saved_errno, cancel_state;
};

static inline struct itt_guard itt_lock(void)
{
	struct itt_guard guard = { errno, 0 };
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
	pthread_mutex_lock(&itt_mutex);
	return guard;
}

static inline void itt_unlock(const struct itt_guard *guard)
{
	pthread_mutex_unlock(&itt_mutex);
	pthread_setcancelstate(guard->cancel_state, NULL);
	errno = guard->saved_errno;
}

/** Hold the mutex to the end of the scope, uncancelled, and keep errno. */
#define ITT_LOCKED                                                             \
	__attribute__((cleanup(itt_unlock), unused)) struct itt_guard guard_ = \
		itt_lock()

#define ITT_LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define ITT_STORE(variable, value) \
	__atomic_store_n(&(variable), value, __ATOMIC_RELEASE)

#endif
