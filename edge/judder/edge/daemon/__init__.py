"""What runs around the pipelines: threads, clocks, the disk and the network.

One thread per source fills a backlog; the main loop hands the blocks to each machine's monitor and
does the housekeeping; one thread talks to the broker. When one core is not enough, some of the
monitors' pipelines move to worker processes.
"""
