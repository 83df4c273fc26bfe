"""Arrays, strings and tables that are used where they lie in a mapped file, and the checks on them."""
