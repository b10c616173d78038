"""Where a site's cameras run: in this process, in others, or on a Ray cluster."""
