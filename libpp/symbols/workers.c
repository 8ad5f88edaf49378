#include "libpp/symbols/workers.h"

#include "libop/array.h"
#include "libop/cleanup.h"
#include "libpp/progress.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define MAX_WORKERS 64
#define EXIT_STALLED 99
#define KEPT_MEMORY (16 << 20)

struct reply_header {
	uint64_t size, failed;
};

struct crew {
	/* A worker has a job for as long as its socket is open. */
	struct pollfd sockets[MAX_WORKERS];
	pid_t pids[MAX_WORKERS];
	struct pp_job *running[MAX_WORKERS];
	size_t size;
	struct pp_job **waiting; /* the costliest last */
	size_t waiting_count;
	unsigned stall_seconds;
};

/* A worker's watchdog. It counts ticks, so time spent suspended is left out. */
static volatile sig_atomic_t idle_seconds, idle_limit;

void pp_job_progress(void)
{
	idle_seconds = 0;
}

static void on_tick(int signal_number)
{
	(void)signal_number;
	if (++idle_seconds > idle_limit)
		_exit(EXIT_STALLED);
	alarm(1);
}

size_t pp_worker_count(void)
{
	cpu_set_t cpus;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return MAX_WORKERS; /* more CPUs than the set holds */
	return OP_MIN(CPU_COUNT(&cpus), MAX_WORKERS);
}

static bool send_all(int socket, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t sent = send(socket, (const char *)bytes + done,
				    size - done, MSG_NOSIGNAL);
		if (sent < 0 && errno != EINTR)
			return false;
		done += OP_MAX(sent, 0);
	}
	return true;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got =
			recv(socket, (char *)bytes + done, size - done, 0);
		if (got == 0 || (got < 0 && errno != EINTR))
			return false;
		done += OP_MAX(got, 0);
	}
	return true;
}

static bool answer(int socket, const struct pp_job *job)
{
	OP_AUTO_BUFFER struct op_buffer reply = { 0 };
	struct op_error err;
	pp_job_progress();
	int result = job->run(job->input, &reply, &err);
	if (result == 0 && reply.failed)
		result = op_out_of_memory(&err);
	if (result < 0) {
		op_buffer_free(&reply);
		op_put_string(&reply, err.message);
	}
	struct reply_header header = { reply.size, result < 0 };
	return send_all(socket, &header, sizeof(header)) &&
	       send_all(socket, reply.bytes, reply.size);
}

static _Noreturn void serve(int socket, unsigned stall_seconds)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	/* Keep freed memory for the next job: new pages cost more than their
	 * use. */
	mallopt(M_MMAP_THRESHOLD, KEPT_MEMORY);
	mallopt(M_TRIM_THRESHOLD, 2 * KEPT_MEMORY);
	idle_limit = (sig_atomic_t)stall_seconds;
	struct sigaction tick = { .sa_handler = on_tick,
				  .sa_flags = SA_RESTART };
	sigaction(SIGALRM, &tick, NULL);
	/* After a fork, the parent's pointers are good here too. */
	const struct pp_job *job;
	while (receive_all(socket, &job, sizeof(job))) {
		alarm(1);
		if (!answer(socket, job))
			break;
		alarm(0);
	}
	_exit(0);
}

static int start_worker(struct crew *crew, size_t slot, struct op_error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return op_fail(err, errno, "cannot start a worker process");
	OP_AUTO_CLOSE int ours = ends[0];
	OP_AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return op_fail(err, errno, "cannot start a worker process");
	if (pid == 0) {
		op_close_at(&ours);
		for (size_t i = 0; i < crew->size; i++)
			op_close_at(&crew->sockets[i].fd);
		serve(theirs, crew->stall_seconds);
	}
	crew->pids[slot] = pid;
	crew->sockets[slot].fd = op_take_fd(&ours);
	return 0;
}

/* Returns its wait status. */
static int end_worker(struct crew *crew, size_t slot)
{
	int status = 0;
	op_close_at(&crew->sockets[slot].fd);
	if (crew->pids[slot]) {
		if (crew->running[slot])
			kill(crew->pids[slot], SIGKILL);
		while (waitpid(crew->pids[slot], &status, 0) < 0 &&
		       errno == EINTR)
			;
	}
	crew->pids[slot] = 0;
	return status;
}

static int assign_job(struct crew *crew, size_t slot, struct op_error *err)
{
	crew->running[slot] = NULL;
	if (!crew->waiting_count) {
		op_close_at(&crew->sockets[slot].fd);
		return 0;
	}
	if (!crew->pids[slot] && start_worker(crew, slot, err) < 0)
		return -1;
	struct pp_job *job = crew->waiting[--crew->waiting_count];
	crew->running[slot] = job;
	/* A dead worker shows when its reply is read. */
	send_all(crew->sockets[slot].fd, &job, sizeof(job));
	return 0;
}

static void collect_reply(struct crew *crew, size_t slot)
{
	struct pp_job *job = crew->running[slot];
	int socket = crew->sockets[slot].fd;
	struct reply_header header;
	if (receive_all(socket, &header, sizeof(header)) &&
	    op_buffer_extend(&job->reply, header.size) &&
	    receive_all(socket, job->reply.bytes, header.size)) {
		job->failed = header.failed;
		return;
	}
	int status = end_worker(crew, slot);
	bool stalled = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_STALLED;
	job->failed = true;
	op_buffer_free(&job->reply);
	op_put_string(&job->reply,
		      stalled ? "the reader stopped making progress"
			      : "the reader crashed or ran out of memory");
}

static int run_crew(struct crew *crew, struct op_error *err)
{
	size_t unfinished = crew->waiting_count;
	for (size_t slot = 0; slot < crew->size; slot++)
		if (assign_job(crew, slot, err) < 0)
			return -1;
	pp_progress_begin("Reading binaries", unfinished);
	while (unfinished) {
		if (poll(crew->sockets, crew->size, -1) < 0) {
			if (errno == EINTR)
				continue;
			return op_fail(err, errno, "cannot wait for workers");
		}
		for (size_t slot = 0; slot < crew->size; slot++) {
			if (!crew->sockets[slot].revents)
				continue;
			collect_reply(crew, slot);
			unfinished--;
			pp_progress_step();
			if (assign_job(crew, slot, err) < 0)
				return -1;
		}
	}
	return 0;
}

static int compare_costs(const void *a, const void *b)
{
	const struct pp_job *const *left = a, *const *right = b;
	return OP_COMPARE((*left)->cost, (*right)->cost);
}

int pp_run_jobs(struct pp_job *jobs, size_t count, unsigned stall_seconds,
		struct op_error *err)
{
	OP_AUTO_FREE struct pp_job **waiting =
		calloc(count + 1, sizeof(*waiting));
	if (!waiting)
		return op_out_of_memory(err);
	for (size_t i = 0; i < count; i++)
		waiting[i] = &jobs[i];
	op_sort(waiting, count, sizeof(*waiting), compare_costs);

	size_t cpus = pp_worker_count();
	struct crew crew = { .size = OP_MIN(count, cpus),
			     .waiting = waiting,
			     .waiting_count = count,
			     .stall_seconds = stall_seconds };
	for (size_t slot = 0; slot < crew.size; slot++)
		crew.sockets[slot] = (struct pollfd){ -1, POLLIN, 0 };
	int result = run_crew(&crew, err);
	for (size_t slot = 0; slot < crew.size; slot++)
		end_worker(&crew, slot);
	return result;
}
