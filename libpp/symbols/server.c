#include "libpp/symbols/server.h"

#include "libop/cleanup.h"

#define URLS "DEBUGINFOD_URLS"

static void warn_once(struct pp_server *server, const char *reason)
{
	if (!server->warned)
		op_warn(server->log,
			"cannot ask the servers in " URLS " for files (%s); "
			"unset it to do without them",
			reason);
	server->warned = true;
}

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#define FUNCTION(server, name) \
	((__typeof__(name) *)dlsym((server)->library, #name))

static bool start(struct pp_server *server)
{
	/* A download can take minutes. */
	if (isatty(STDERR_FILENO))
		setenv(DEBUGINFOD_PROGRESS_ENV_VAR, "1", 0);
	server->library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (server->library)
		server->client = FUNCTION(server, debuginfod_begin)();
	if (!server->client)
		warn_once(server,
			  server->library ? strerror(errno) : dlerror());
	server->given_up = !server->client;
	return server->client != NULL;
}

static char *fetch(struct pp_server *server, enum pp_served_file file,
		   const struct op_identity *identity)
{
	if (!server->client && !start(server))
		return NULL;
	char *path = NULL;
	int fd = (file == PP_SERVED_EXECUTABLE
			  ? FUNCTION(server, debuginfod_find_executable)
			  : FUNCTION(server, debuginfod_find_debuginfo))(
		server->client, identity->bytes, identity->size, &path);
	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (fd != -ENOENT)
		warn_once(server, strerror(-fd));
	/* Other failures are quick, and the cache may have the next file. */
	server->given_up = fd == -ETIME;
	return NULL;
}

void pp_server_close(struct pp_server *server)
{
	if (server->client)
		FUNCTION(server, debuginfod_end)(server->client);
}

#else

static char *fetch(struct pp_server *server, enum pp_served_file file,
		   const struct op_identity *identity)
{
	(void)file;
	(void)identity;
	warn_once(server, "this was built without libdebuginfod");
	return NULL;
}

void pp_server_close(struct pp_server *server)
{
	(void)server;
}

#endif

bool pp_server_fetch(struct pp_server *server, enum pp_served_file file,
		     const struct op_identity *identity, op_list *paths)
{
	const char *urls = getenv(URLS);
	if (!urls || !urls[strspn(urls, " ")] || server->given_up ||
	    identity->kind != OP_IDENTITY_BUILD_ID)
		return true;
	OP_AUTO_FREE char *path = fetch(server, file, identity);
	return !path || op_list_add(paths, path);
}
