/* kernel_hash ALGORITHM MILLISECONDS: keep a module of the kernel busy. */
#include <err.h>
#include <linux/if_alg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	static char data[1 << 16];
	struct sockaddr_alg address = { .salg_family = AF_ALG,
					.salg_type = "hash" };
	if (argc != 3)
		errx(2, "usage: kernel_hash ALGORITHM MILLISECONDS");
	snprintf((char *)address.salg_name, sizeof(address.salg_name), "%s",
		 argv[1]);
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
	if (bind(algorithm, (struct sockaddr *)&address, sizeof(address)) < 0)
		err(1, "%s", argv[1]);
	int hash = accept(algorithm, NULL, NULL);
	while (clock() < atol(argv[2]) * (CLOCKS_PER_SEC / 1000))
		if (write(hash, data, sizeof(data)) < 0)
			err(1, "write");
	return 0;
}
