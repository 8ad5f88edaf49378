#include "pp/meter.h"

#include "libop/file.h"
#include "libpp/progress.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#define TICKS_PER_SECOND 4
#define ERASE "\r\033[K"

static volatile sig_atomic_t running, hidden_now, drawn, ticks;

/* A signal handler may not use printf(). */
static char *add_number(char *end, size_t number, const char *after)
{
	size_t scale = 1;
	while (number / scale >= 10)
		scale *= 10;
	for (; scale; scale /= 10)
		*end++ = (char)('0' + number / scale % 10);
	return stpcpy(end, after);
}

static void draw(int signal_number)
{
	(void)signal_number;
	int saved = errno;
	const char *stage = pp_progress.stage;
	size_t seconds = 1 + ticks++ / TICKS_PER_SECOND;
	/* A job in the background keeps off the screen. */
	if (!hidden_now && tcgetpgrp(STDERR_FILENO) == getpgrp()) {
		char line[128];
		char *end = stpcpy(
			stpcpy(stpcpy(line, ERASE), stage ? stage : "Working"),
			": ");
		size_t total = pp_progress.total;
		if (total > 1)
			end = add_number(add_number(end, pp_progress.done, "/"),
					 total, ", ");
		/* Back at the margin, so that a warning is written over it. */
		end = add_number(end, seconds, " s\r");
		drawn = op_write_all(STDERR_FILENO, line, end - line, -1) == 0;
	}
	errno = saved;
}

void pp_meter_start(void)
{
	struct sigaction action = { .sa_handler = draw,
				    .sa_flags = SA_RESTART };
	struct itimerval timer = { .it_value.tv_sec = 1,
				   .it_interval.tv_usec =
					   1000000 / TICKS_PER_SECOND };
	running = isatty(STDERR_FILENO) &&
		  sigaction(SIGALRM, &action, NULL) == 0 &&
		  setitimer(ITIMER_REAL, &timer, NULL) == 0;
}

void pp_meter_hide(bool hidden)
{
	hidden_now = true;
	if (drawn)
		drawn = op_write_all(STDERR_FILENO, ERASE, strlen(ERASE), -1) <
			0;
	hidden_now = hidden;
}

void pp_meter_stop(void)
{
	if (running)
		setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	running = false;
	pp_meter_hide(true);
}
