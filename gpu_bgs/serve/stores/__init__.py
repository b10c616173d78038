"""What a site keeps on its disk: the history of its events, and their snapshots and clips."""
