"""What runs around the pipelines: threads, clocks, the disk and the network.

One thread per source fills a backlog; the main loop hands the blocks to each machine's monitor and
does the housekeeping; each output has a thread. On a large site, some of the monitors' pipelines
live in worker processes.
"""
