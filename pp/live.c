#include "pp/live.h"

#include "libop/cleanup.h"
#include "libop/clock.h"
#include "libop/process.h"
#include "libop/session.h"
#include "pp/meter.h"
#include "pp/views.h"

#include <inttypes.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>

#define WINDOW (5 * OP_SECOND)
#define REFRESH_MS 1000
/* Lines of each report when they do not go to a terminal. */
#define PLAIN_LINES 25

/* Another screen, with no cursor and no wrapping of long lines; and back. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"

struct screen {
	bool is_terminal, has_keys;
	struct termios modes; /* as they were */
};

static void enter(struct screen *screen)
{
	screen->is_terminal = isatty(STDOUT_FILENO);
	screen->has_keys = screen->is_terminal &&
			   tcgetattr(STDIN_FILENO, &screen->modes) == 0;
	if (screen->has_keys) {
		struct termios raw = screen->modes;
		raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
		/* These two would leave the terminal in our modes. */
		raw.c_cc[VSUSP] = raw.c_cc[VQUIT] = _POSIX_VDISABLE;
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	}
	if (screen->is_terminal)
		fputs(ENTER_SCREEN, stdout);
}

static void leave(struct screen *screen)
{
	if (screen->is_terminal)
		fputs(LEAVE_SCREEN, stdout);
	fflush(stdout);
	if (screen->has_keys)
		tcsetattr(STDIN_FILENO, TCSANOW, &screen->modes);
}

static void paint(const struct screen *screen, char *text)
{
	struct winsize size = { 0 };
	if (!screen->is_terminal ||
	    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 || !size.ws_row)
		size.ws_row = PLAIN_LINES;
	fputs(screen->is_terminal ? HOME : "", stdout);
	for (unsigned row = 0; row < size.ws_row && text && *text; row++)
		printf("%s%s%s", row ? "\n" : "",
		       screen->is_terminal ? ERASE_LINE : "",
		       strsep(&text, "\n"));
	fputs(screen->is_terminal ? "\033[K" ERASE_BELOW : "\n\n", stdout);
	fflush(stdout);
}

static void put_status(FILE *out, const struct screen *screen,
		       const struct pp_profile *profile)
{
	const struct pp_dataset *dataset = &profile->dataset;
	time_t now = time(NULL);
	struct tm local;
	char clock[16] = "";
	if (localtime_r(&now, &local))
		strftime(clock, sizeof(clock), "%T", &local);
	fprintf(out, "%s  %" PRIu64 " samples in %.1f s, %" PRIu64 " lost%s\n",
		clock, pp_counts_total(profile->total).count,
		(double)(dataset->last_time - dataset->first_time) / OP_SECOND,
		dataset->accounts.of[OP_ACCOUNT_LOST],
		screen->has_keys ? "  (q quits)" : "");
}

static int show_once(const struct screen *screen,
		     const struct pp_command *command,
		     const struct pp_style *style, struct op_error *err)
{
	struct pp_spec spec = command->specs.profile;
	spec.since = op_clock(CLOCK_REALTIME) - WINDOW;
	PP_AUTO_PROFILE struct pp_profile profile;
	/* Warnings would repeat each second; the report shows what has no name.
	 */
	int result =
		pp_profile_build(&profile, &spec, &command->query, NULL, err);
	if (result < 0 && err->code != ENODATA)
		return -1;
	if (result == 0 &&
	    pp_view_check_profile(pp_views, style, &profile, err) < 0)
		return -1;

	OP_AUTO_FREE char *text = NULL;
	size_t size;
	struct pp_report report = { .profile = &profile,
				    .style = style,
				    .out = open_memstream(&text, &size) };
	if (!report.out)
		return op_out_of_memory(err);
	put_status(report.out, screen, &profile);
	result = result < 0 ? 0 : pp_write_text(&report, err);
	if (fclose(report.out) != 0)
		return op_out_of_memory(err);
	paint(screen, text);
	return result;
}

/* Returns false if the user has had enough. */
static bool wait_for_refresh(const struct screen *screen, int signals)
{
	struct pollfd inputs[] = { { signals, POLLIN, 0 },
				   { screen->has_keys ? STDIN_FILENO : -1,
				     POLLIN, 0 } };
	poll(inputs, OP_COUNT_OF(inputs), REFRESH_MS);
	struct signalfd_siginfo signal_info;
	if (inputs[0].revents &&
	    read(signals, &signal_info, sizeof(signal_info)) > 0 &&
	    signal_info.ssi_signo != SIGWINCH)
		return false;
	char key = 0;
	return !inputs[1].revents ||
	       (read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q');
}

/* 1 if a recording is under way, 0 if not. */
static int is_recording(const char *directory, struct op_error *err)
{
	OP_AUTO_SESSION struct op_session session = OP_SESSION(directory, NULL);
	struct op_holder holder;
	if (op_session_open(&session, 0, err) < 0)
		return err->code == ENOENT ? 0 : -1;
	return op_session_find_holder(&session, &holder, err) < 0
		       ? -1
		       : holder.kind != OP_HOLDER_NONE;
}

int pp_show_live(const struct pp_command *command, const struct pp_style *style,
		 struct op_error *err)
{
	const char *directory = command->query.session_dir
					? command->query.session_dir
					: op_session_default_dir();
	pp_meter_stop();
	int recording = is_recording(directory, err);
	if (!recording) {
		op_reject(err, "nothing is recording to %s", directory);
		return op_advise(err, "Start with `opcontrol --start`, or name "
				      "its directory with --session-dir.");
	}
	OP_AUTO_CLOSE int signals =
		recording < 0 ? -1 : op_catch_signals(SIGWINCH, NULL, err);
	if (signals < 0)
		return -1;
	OP_AUTO(leave) struct screen screen;
	enter(&screen);
	while (recording > 0) {
		if (show_once(&screen, command, style, err) < 0)
			return -1;
		if (ferror(stdout) || !wait_for_refresh(&screen, signals))
			return 0;
		recording = is_recording(directory, err);
	}
	return recording;
}
