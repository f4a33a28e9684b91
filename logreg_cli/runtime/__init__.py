"""Where blocks live (memory, disk or a cluster), and how results reach the disk."""
