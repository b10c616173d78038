"""A site's workers as actors on a Ray cluster. Importing a module of this package loads Ray."""
