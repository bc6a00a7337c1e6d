"""A package, so that one server and one browser can serve all its modules, and then end."""
