"""From each frame's blobs to objects that keep their ids."""
