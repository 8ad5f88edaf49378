/*
 * A poll loop on a DPDK ring device, which receives what it sends. It follows
 * the callback of doc/tasks.md.
 */
#include <rte_cycles.h>
#include <rte_eal.h>

#define BURSTS 5000

static __attribute__((noinline)) void process_packets(void)
{
	for (int i = 0; i < 50000; i++)
		__asm__ volatile("");
}

static void poll_for(uint64_t microseconds)
{
	uint64_t end = rte_get_timer_cycles() +
		       rte_get_timer_hz() * microseconds / 1000000;
	struct rte_mbuf *packet;
	do
		rte_eth_rx_burst(0, 0, &packet, 1);
	while (rte_get_timer_cycles() < end);
}

int main(int argc, char **argv)
{
	struct rte_eth_conf settings = { 0 };
	if (rte_eal_init(argc, argv) < 0)
		return 1;
	struct rte_mempool *pool = rte_pktmbuf_pool_create(
		"packets", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE,
		SOCKET_ID_ANY);
	if (!pool || rte_eth_dev_configure(0, 1, 1, &settings) < 0 ||
	    rte_eth_rx_queue_setup(0, 0, 128, SOCKET_ID_ANY, NULL, pool) < 0 ||
	    rte_eth_tx_queue_setup(0, 0, 128, SOCKET_ID_ANY, NULL) < 0 ||
	    rte_eth_dev_start(0) < 0)
		return 1;
	watch_queue(0, 0);
	struct rte_mbuf *packet = rte_pktmbuf_alloc(pool);
	for (int i = 0; i < BURSTS; i++) {
		poll_for(60);
		if (rte_eth_tx_burst(0, 0, &packet, 1) != 1 ||
		    rte_eth_rx_burst(0, 0, &packet, 1) != 1)
			return 1;
		process_packets();
	}
	poll_for(60);
	return 0;
}
